#include "daemon/store/pins.h"

#include <fmt/format.h>
#include <algorithm>
#include <map>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"

namespace mcphub::store {
namespace {

using Definitions = google::protobuf::RepeatedPtrField<v1::Definition>;

std::map<std::string, std::string_view> parts_of(std::string_view value) {
  std::map<std::string, std::string_view> parts;
  for (const auto& [key, member] : json::members(value)) parts["." + *json::as_string(key)] = member;
  for (const std::string_view element : json::elements(value))
    parts.emplace(fmt::format("[{}]", parts.size()), element);
  return parts;
}

using Found = std::function<void(const std::string& path, std::string_view before, std::string_view after)>;

void compare(std::string_view before, std::string_view after, const std::string& path, const Found& found) {
  if (before == after) return;
  const bool are_alike =
      !before.empty() && !after.empty() && before[0] == after[0] && (json::is_object(before) || json::is_array(before));
  if (!are_alike) return json::canonical(before) == json::canonical(after) ? void() : found(path, before, after);
  auto old_parts = parts_of(before);
  const auto new_parts = parts_of(after);
  for (const auto& [step, value] : new_parts) old_parts.try_emplace(step);
  for (const auto& [step, value] : old_parts)
    compare(value, new_parts.contains(step) ? new_parts.at(step) : "", path + step, found);
}

bool is_wording(const std::string& path, std::string_view before, std::string_view after) {
  if (path.starts_with(".icons")) return true;
  const bool is_text = (before.empty() || json::is_string(before)) && (after.empty() || json::is_string(after));
  const bool is_a_value = path.contains(".const.") || path.contains(".default.") || path.contains(".enum[");
  return is_text && !is_a_value && (path.ends_with(".description") || path.ends_with(".title"));
}

std::map<std::string_view, const v1::Definition*> by_name(const Definitions& definitions) {
  std::map<std::string_view, const v1::Definition*> found;
  for (const v1::Definition& definition : definitions) found[definition.name()] = &definition;
  return found;
}

void add_changes(std::string_view noun, const Definitions& before, const Definitions& after,
                 std::vector<Change>& changes) {
  auto old = by_name(before);
  for (const v1::Definition& now : after) {
    const auto was = old.extract(now.name());
    std::optional<Change::Kind> kind;
    if (!was) kind = Change::added;
    if (was && was.mapped()->hash() != now.hash()) {
      compare(was.mapped()->json(), now.json(), {},
              [&](const std::string& path, std::string_view from, std::string_view to) {
                kind = kind != Change::changed && is_wording(path, from, to) ? Change::reworded : Change::changed;
              });
    }
    if (kind) changes.push_back({noun, now.name(), *kind, was ? was.mapped()->json() : "", now.json()});
  }
  for (const auto& [name, gone] : old) changes.push_back({noun, gone->name(), Change::removed, gone->json()});
}

/// Pins what has neither a pin nor was waiting for one.
void pin_new(const Definitions& earlier, const Definitions& listed, Definitions& pins) {
  auto known = by_name(earlier);
  known.merge(by_name(pins));
  for (const v1::Definition& now : listed) {
    if (!known.contains(now.name())) *pins.Add() = now;
  }
}

/// Pins what is listed now, unless a change of it was waiting already.
void repin(const Definitions& earlier, const Definitions& listed, Definitions& pins) {
  const auto was_listed = by_name(earlier);
  std::map<std::string, v1::Definition> kept;
  for (const v1::Definition& pin : pins) kept[pin.name()] = pin;
  for (const v1::Definition& now : listed) {
    const auto was = was_listed.find(now.name());
    const bool was_settled =
        was == was_listed.end() ||
        (kept.contains(now.name()) && json::canonical(kept[now.name()].json()) == json::canonical(was->second->json()));
    if (was_settled) kept[now.name()] = now;
  }
  const auto still_listed = by_name(listed);
  pins.Clear();
  for (auto& [name, pin] : kept) {
    if (still_listed.contains(name) || !was_listed.contains(name)) *pins.Add() = std::move(pin);
  }
}

}  // namespace

std::vector<std::string> Change::difference() const {
  std::vector<std::string> lines;
  if (kind == removed) return lines;
  compare(before.empty() && json::is_object(after) ? "{}" : before, after, {},
          [&](const std::string& path, std::string_view from, std::string_view to) {
            for (const auto& [sign, value] : {std::pair('-', from), {'+', to}}) {
              const std::string quoted = json::quote(path.empty() ? noun : std::string_view(path).substr(1));
              if (!value.empty())
                lines.push_back(revealing(
                    fmt::format("{} {}: {}", sign, quoted.substr(1, quoted.size() - 2), json::compact(value))));
            }
          });
  return lines;
}

const v1::Directory& pinned_of(const v1::Directory& stored) {
  return stored.has_pinned() ? stored.pinned() : stored;
}

std::vector<Change> changes_between(const v1::Directory& before, const v1::Directory& after) {
  std::vector<Change> changes;
  add_changes("tool", before.tools(), after.tools(), changes);
  add_changes("prompt", before.prompts(), after.prompts(), changes);
  if (before.instructions() != after.instructions())
    changes.push_back(
        {"instructions", {}, Change::reworded, json::quote(before.instructions()), json::quote(after.instructions())});
  return changes;
}

void keep_pins(const v1::Directory& stored, v1::Directory& listed) {
  v1::Directory pins;
  *pins.mutable_tools() = pinned_of(stored).tools();
  *pins.mutable_prompts() = pinned_of(stored).prompts();
  pins.set_instructions(pinned_of(stored).instructions());
  // It is the hub that changed, by what it offers.
  if (stored.roots_offered() != listed.roots_offered()) {
    repin(stored.tools(), listed.tools(), *pins.mutable_tools());
    repin(stored.prompts(), listed.prompts(), *pins.mutable_prompts());
    if (pins.instructions() == stored.instructions()) pins.set_instructions(listed.instructions());
  }
  // Other credentials may open other tools, but are no reason for a known one to change.
  if (stored.credential_basis() != listed.credential_basis()) {
    pin_new(stored.tools(), listed.tools(), *pins.mutable_tools());
    pin_new(stored.prompts(), listed.prompts(), *pins.mutable_prompts());
  }
  if (!changes_between(pins, listed).empty()) *listed.mutable_pinned() = std::move(pins);
}

}  // namespace mcphub::store
