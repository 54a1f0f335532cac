#include "common/mcp/json_edit.h"

#include <fmt/format.h>
#include <algorithm>
#include <span>
#include "common/base/text.h"
#include "common/mcp/json_number.h"

namespace mcphub::json {
namespace {

using Steps = std::span<const std::string_view>;

std::optional<std::string> edit_below(std::string_view value, Steps path, const Edit& change) {
  if (value.empty()) return std::nullopt;
  if (path.empty()) return change(value);
  std::vector<std::string_view> children = path[0] == "*" ? elements(value) : std::vector{get(value, path[0])};
  for (const MemberView& member : EachMember(path[0] == "*" ? value : "")) children.push_back(member.value);
  std::optional<std::string> out;
  const char* copied = value.begin();
  for (std::string_view child : children) {
    auto replacement = edit_below(child, path.subspan(1), change);
    if (!replacement) continue;
    if (!out) out.emplace();
    out->append(copied, child.begin()).append(*replacement);
    copied = child.end();
  }
  if (out) out->append(copied, value.end());
  return out;
}

/// A lone surrogate has no other spelling, and must not be taken for the U+FFFD that it is read as.
std::string canonical_string(std::string_view quoted) {
  if (!quoted.contains('\\')) return std::string(quoted);
  std::string text;
  const std::string_view inner = quoted.substr(1, quoted.size() - 2);
  for (size_t at = 0; (at = inner.find('\\', at)) != std::string_view::npos; text.clear()) {
    const size_t length = unescape(inner.substr(at), text);
    if (text == "\uFFFD" && !equal_ignoring_case(inner.substr(at, length), "\\ufffd")) return std::string(quoted);
    at += length;
  }
  return quote(*as_string(quoted));
}

void append_canonical(std::string& out, std::string_view value) {
  if (is_object(value)) {
    std::vector<std::pair<std::string, std::string_view>> sorted;
    for (const auto& [key, member] : members(value)) sorted.emplace_back(canonical_string(key), member);
    std::ranges::sort(sorted);
    out += '{';
    for (const auto& [key, member] : sorted)
      append_canonical(out.append(out.back() == '{' ? "" : ",").append(key) += ':', member);
    out += '}';
  } else if (is_array(value)) {
    out += '[';
    for (std::string_view element : elements(value))
      append_canonical(out.append(out.back() == '[' ? "" : ","), element);
    out += ']';
  } else if (is_number(value)) {
    const Decimal number(value);
    out += fmt::format("{}{}e{}", number.negative ? "-" : "", number.digits.empty() ? "0" : number.digits,
                       number.exponent);
  } else {
    out += is_string(value) ? canonical_string(value) : value;
  }
}

}  // namespace

std::optional<std::string> edited(std::string_view value, Path path, const Edit& change) {
  return edit_below(value, path, change);
}

void edit(Object& object, Path path, const Edit& change) {
  const std::string_view key = *path.begin();
  if (auto replacement = edit_below(object.get(key), Steps(path).subspan(1), change))
    object.set(key, std::move(*replacement));
}

Edit of_object(std::function<bool(Object&)> change) {
  return [change = std::move(change)](std::string_view value) -> std::optional<std::string> {
    Object object(value);
    if (!is_object(value) || !change(object)) return std::nullopt;
    return object.text();
  };
}

std::string_view get_at(std::string_view value, Path path) {
  for (std::string_view key : path) value = get(value, key);
  return value;
}

std::string canonical(std::string_view value) {
  std::string out;
  append_canonical(out, value);
  return out;
}

std::optional<std::string> edited_strings(
    std::string_view value, const std::function<std::optional<std::string>(std::string_view, bool)>& change) {
  std::optional<std::string> out;
  size_t copied = 0;
  for (size_t at = 0, end = 0; (at = value.find('"', end)) != std::string_view::npos;) {
    end = value_end(value, at);
    const size_t next = value.find_first_not_of(" \t\r\n", end);
    auto replacement = change(value.substr(at, end - at), next != std::string_view::npos && value[next] == ':');
    if (!replacement) continue;
    if (!out) out.emplace();
    out->append(value.substr(copied, at - copied)).append(*replacement);
    copied = end;
  }
  if (out) out->append(value.substr(copied));
  return out;
}

std::string compact(std::string_view value) {
  std::string out;
  for (size_t at = 0; (at = value.find_first_not_of(" \t\r\n", at)) != std::string_view::npos;) {
    const std::string_view token = value.substr(at, value[at] == '"' ? value_end(value, at) - at : 1);
    out += token.size() > 1 ? canonical_string(token) : token;
    at += token.size();
  }
  return out;
}

std::string shortened(std::string_view value, size_t most) {
  if (value.size() <= most) return std::string(value);
  auto cut = [](std::string_view text, size_t kept) {
    const std::string_view start = start_of(text, kept);
    return quote(fmt::format("{} [{} more bytes]", start, text.size() - start.size()));
  };
  for (const size_t kept : {most / 2, most / 8, most / 64}) {
    const auto text = edited_strings(value, [&](std::string_view quoted, bool) -> std::optional<std::string> {
      const std::string whole = quoted.size() > kept + 32 ? *as_string(quoted) : "";
      return whole.empty() ? std::nullopt : std::optional(whole.size() > kept ? cut(whole, kept) : quote(whole));
    });
    if (text && text->size() <= most) return *text;
  }
  const auto parts = members(value);
  size_t keys_size = 0;
  for (const MemberView& part : parts) keys_size += part.quoted_key.size() + 64;
  if (parts.empty() || keys_size > most / 2) return cut(value, most / 8);
  std::string out;
  for (const auto& [key, member] : parts)
    out.append(out.empty() ? "{" : ",").append(key).append(":").append(shortened(member, most / 2 / parts.size()));
  return out + "}";
}

}  // namespace mcphub::json
