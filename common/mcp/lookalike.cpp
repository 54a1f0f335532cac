#include "common/mcp/lookalike.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "common/base/find_byte.h"
#include "common/base/text.h"

namespace mcphub::mcp {
namespace {

/// Lower case without NULs. Go and Java also fold the Kelvin sign, the long s and the Turkish i's to ASCII.
std::string fold(std::string_view key) {
  constexpr std::array<std::pair<std::string_view, char>, 4> letters{
      {{"\u212a", 'k'}, {"\u017f", 's'}, {"\u0130", 'i'}, {"\u0131", 'i'}}};
  std::string folded;
  while (!key.empty()) {
    const auto* letter = static_cast<unsigned char>(key[0]) < 0x80
                             ? letters.end()
                             : std::ranges::find_if(letters, [&](const auto& l) { return key.starts_with(l.first); });
    if (key[0] != '\0') folded += letter != letters.end() ? letter->second : key[0];
    key.remove_prefix(letter != letters.end() ? letter->first.size() : 1);
  }
  return to_lower(folded);
}

uint64_t size_bit(std::string_view key) {
  return uint64_t{1} << key.size() % 64;
}

/// Encoders escape `/`, `<` and whatever is not ASCII of their own accord. None escapes a letter, digit or `_`.
bool escapes_a_word_character(std::string_view quoted) {
  for (size_t at = quoted.find('\\'); at != std::string_view::npos; at = quoted.find('\\', at + 2)) {
    if (quoted[at + 1] != 'u') continue;
    auto first = static_cast<unsigned char>(json::as_string(fmt::format("\"{}\"", quoted.substr(at, 6)))->front());
    if (std::isalnum(first) != 0 || first == '_') return true;
  }
  return false;
}

}  // namespace

KnownKeys::KnownKeys(std::initializer_list<std::string_view> keys) {
  for (std::string_view key : keys) add(std::string(key));
}

void KnownKeys::add(const std::string& key) {
  by_folded_.emplace(fold(key), key);
  exact_.insert(key);
  sizes_ |= size_bit(fold(key));
}

std::optional<std::string> KnownKeys::judge(std::string_view key, std::string_view escaped) const {
  // A key in plain ASCII can look only like one of its own size.
  if (escaped.empty() && find_byte(key, 0, [](auto c) { return (c == 0) | (c > 0x7f); }) == key.size() &&
      ((sizes_ & size_bit(key)) == 0 || exact_.contains(key)))
    return std::nullopt;
  auto [first, last] = by_folded_.equal_range(fold(key));
  if (first == last && key.contains('\0'))
    std::tie(first, last) = by_folded_.equal_range(fold(key.substr(0, key.find('\0'))));
  if (first == last) return std::nullopt;
  if (exact_.contains(key) && !escapes_a_word_character(escaped)) return std::nullopt;
  return fmt::format("the key {} could be mistaken for \"{}\"; spell it exactly so",
                     excerpt(escaped.empty() ? json::quote(key) : escaped), excerpt(first->second));
}

std::optional<std::string> KnownKeys::judge(const json::Object& object) const {
  for (const auto& member : object.members()) {
    if (auto verdict = judge(member.key, member.escaped_key)) return verdict;
  }
  return std::nullopt;
}

std::optional<std::string> KnownKeys::judge_quoted(std::string_view quoted) const {
  std::string room;
  const std::string_view key = json::unquoted(quoted, room);
  return judge(key, room.empty() ? "" : quoted);
}

std::optional<std::string> KnownKeys::judge_members(std::string_view object) const {
  for (const json::MemberView& member : json::EachMember(object)) {
    if (auto verdict = judge_quoted(member.quoted_key)) return verdict;
  }
  return std::nullopt;
}

struct SchemaKeys::Builder {
  std::vector<Node>& nodes;
  std::map<std::string, size_t> by_pointer;
  std::vector<std::pair<size_t, std::string>> references;

  size_t add(std::string_view schema, const std::string& pointer) {
    const size_t index = nodes.size();
    nodes.emplace_back();
    by_pointer[pointer] = index;
    Node node;
    for (const auto& [quoted, value] : json::members(schema)) {
      const std::string keyword = *json::as_string(quoted);
      const std::string below = fmt::format("{}/{}", pointer, keyword);
      auto is = [&](std::initializer_list<std::string_view> words) { return std::ranges::count(words, keyword) > 0; };
      if (is({"$ref"})) references.emplace_back(index, json::as_string(value).value_or(""));
      if (is({"allOf", "anyOf", "oneOf", "if", "then", "else"})) add_each(value, below, node.same_place);
      if (is({"items", "prefixItems"})) add_each(value, below, node.any_element);
      if (is({"additionalProperties"})) add_each(value, below, node.any_member);
      if (!is({"properties", "patternProperties", "$defs", "definitions"})) continue;
      for (const auto& member : json::members(value)) {
        const std::string name = *json::as_string(member.quoted_key);
        const size_t child = add(member.value, fmt::format("{}/{}", below, name));
        if (is({"patternProperties"})) node.any_member.push_back(child);
        if (is({"properties"}) && node.properties.emplace(name, child).second) node.keys.add(name);
      }
    }
    nodes[index] = std::move(node);
    return index;
  }

  void add_each(std::string_view schemas, const std::string& pointer, std::vector<size_t>& into) {
    if (json::is_object(schemas)) into.push_back(add(schemas, pointer));
    size_t position = 0;
    for (auto schema : json::elements(schemas)) into.push_back(add(schema, fmt::format("{}/{}", pointer, position++)));
  }
};

SchemaKeys::SchemaKeys(std::string_view schema) {
  Builder builder{nodes_};
  builder.add(schema, "#");
  for (const auto& [from, pointer] : builder.references) {
    if (auto to = builder.by_pointer.find(pointer); to != builder.by_pointer.end()) {
      nodes_[from].same_place.push_back(to->second);
    }
  }
}

std::optional<std::string> SchemaKeys::judge(std::string_view arguments) const {
  return judge_at(arguments, {0});
}

std::optional<std::string> SchemaKeys::judge_at(std::string_view value, std::vector<size_t> nodes) const {
  if (nodes.empty() || (!json::is_object(value) && !json::is_array(value))) return std::nullopt;
  std::vector<size_t> here = std::exchange(nodes, {});
  if (here.size() > 1 || !nodes_[here[0]].same_place.empty()) {
    std::set<size_t> reached;
    while (!here.empty()) {
      const size_t index = here.back();
      here.pop_back();
      if (reached.insert(index).second) std::ranges::copy(nodes_[index].same_place, std::back_inserter(here));
    }
    here.assign(reached.begin(), reached.end());
  }
  for (size_t index : here) std::ranges::copy(nodes_[index].any_element, std::back_inserter(nodes));
  for (auto element : json::elements(nodes.empty() ? "" : value)) {
    if (auto verdict = judge_at(element, nodes)) return verdict;
  }
  std::string room;
  for (const auto& [quoted, member] : json::EachMember(value)) {
    const std::string_view key = json::unquoted(quoted, room);
    const bool named = std::ranges::any_of(here, [&](size_t index) { return nodes_[index].properties.contains(key); });
    std::vector<size_t> below;
    for (size_t index : here) {
      const Node& node = nodes_[index];
      auto property = node.properties.find(key);
      if (property == node.properties.end()) {
        std::ranges::copy(node.any_member, std::back_inserter(below));
        if (named) continue;
      } else if (json::is_object(member) || json::is_array(member)) {
        below.push_back(property->second);
      }
      if (auto verdict = node.keys.judge_quoted(quoted)) return verdict;
    }
    if (auto verdict = judge_at(member, std::move(below))) return verdict;
  }
  return std::nullopt;
}

}  // namespace mcphub::mcp
