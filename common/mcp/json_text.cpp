#include "common/mcp/json_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>

#include "common/base/text.h"
#include "common/mcp/json_check.h"

namespace mcphub::json {
namespace {

constexpr size_t npos = std::string_view::npos;

size_t string_end(std::string_view text, size_t at) {
  for (;;) {
    at = text.find('"', at + 1);
    if (at == npos) return text.size();
    size_t backslashes = at - 1 - text.find_last_not_of('\\', at - 1);
    if (backslashes % 2 == 0) return at + 1;
  }
}

/// The next key or value inside a container, or nothing at its end.
std::string_view next_item(std::string_view container, size_t& at) {
  size_t start = container.find_first_not_of(",: \t\r\n", at);
  if (start == npos || container[start] == '}' || container[start] == ']') return {};
  at = value_end(container, start);
  return container.substr(start, at - start);
}

char32_t code_unit(std::string_view escape) {
  uint32_t unit = 0;
  if (escape.size() >= 6 && escape.starts_with("\\u")) std::from_chars(&escape[2], escape.begin() + 6, unit, 16);
  return unit;
}

void append_quoted(std::string& out, std::string_view text) {
  out += '"';
  for (char c : text) {
    if (static_cast<unsigned char>(c) < 0x20) {
      out += c == '\n' ? "\\n" : fmt::format("\\u{:04x}", static_cast<int>(c));
      continue;
    }
    if (c == '"' || c == '\\') out += '\\';
    out += c;
  }
  out += '"';
}

template <class Number>
std::optional<Number> whole_text_as(std::string_view value) {
  Number number{};
  auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  if (!is_number(value) || error != std::errc{} || end != value.end()) return std::nullopt;
  return number;
}

}  // namespace

size_t value_end(std::string_view text, size_t at) {
  if (text[at] == '"') return string_end(text, at);
  if (text[at] != '{' && text[at] != '[') return std::min(text.find_first_of(",]} \t\r\n", at + 1), text.size());
  for (size_t depth = 0; at < text.size(); ++at) {
    char c = text[at];
    if (c == '"') at = string_end(text, at) - 1;
    if (c == '{' || c == '[') ++depth;
    if ((c == '}' || c == ']') && --depth == 0) return at + 1;
  }
  return text.size();
}

size_t unescape(std::string_view text, std::string& out) {
  if (text[1] != 'u') {
    size_t control = std::string_view("bfnrt").find(text[1]);
    out += control == npos ? text[1] : "\b\f\n\r\t"[control];
    return 2;
  }
  char32_t unit = code_unit(text);
  char32_t next = code_unit(text.substr(6));
  if (unit >= 0xd800 && unit < 0xdc00 && next >= 0xdc00 && next < 0xe000) {
    append_utf8(out, 0x10000 + (unit - 0xd800) * 0x400 + (next - 0xdc00));
    return 12;
  }
  append_utf8(out, unit >= 0xd800 && unit < 0xe000 ? U'\uFFFD' : unit);
  return 6;
}

std::optional<std::string> as_string(std::string_view value) {
  if (!is_string(value)) return std::nullopt;
  value = value.substr(1, value.size() - 2);
  std::string out;
  for (size_t escape = value.find('\\'); escape != npos; escape = value.find('\\')) {
    out += value.substr(0, escape);
    value.remove_prefix(escape + unescape(value.substr(escape), out));
  }
  out += value;
  return out;
}

std::optional<int64_t> as_integer(std::string_view value) {
  return whole_text_as<int64_t>(value);
}

std::optional<double> as_number(std::string_view value) {
  return whole_text_as<double>(value);
}

std::string quote(std::string_view text) {
  if (!is_utf8(text)) return quote(valid_utf8(text));
  std::string out;
  append_quoted(out, text);
  return out;
}

std::string array(const std::vector<std::string>& values) {
  return fmt::format("[{}]", fmt::join(values, ","));
}

std::vector<MemberView> members(std::string_view object) {
  std::vector<MemberView> found;
  if (!is_object(object)) return found;
  found.reserve(8);
  size_t at = 1;
  for (auto key = next_item(object, at); !key.empty(); key = next_item(object, at)) {
    found.push_back({key, next_item(object, at)});
  }
  return found;
}

std::vector<std::string_view> elements(std::string_view array) {
  std::vector<std::string_view> found;
  if (!is_array(array)) return found;
  size_t at = 1;
  for (auto value = next_item(array, at); !value.empty(); value = next_item(array, at)) found.push_back(value);
  return found;
}

std::string_view get(std::string_view object, std::string_view key) {
  std::string_view found;
  for (const auto& [quoted, value] : members(object)) {
    if (quoted.contains('\\') ? as_string(quoted) == key : quoted.substr(1, quoted.size() - 2) == key) found = value;
  }
  return found;
}

Object::Object(std::string_view object) {
  auto views = json::members(object);
  members_.reserve(views.size());
  for (const auto& [quoted, value] : views) {
    members_.push_back({*as_string(quoted), std::string(value), std::string(quoted.contains('\\') ? quoted : "")});
  }
}

Object::Object(std::initializer_list<std::pair<std::string_view, std::string_view>> members) {
  members_.reserve(members.size());
  for (const auto& [key, value] : members) {
    if (!value.empty()) members_.push_back({std::string(key), std::string(value)});
  }
}

std::string_view Object::get(std::string_view key) const {
  auto member = std::find_if(members_.rbegin(), members_.rend(), [&](const Member& m) { return m.key == key; });
  return member == members_.rend() ? std::string_view() : member->value;
}

void Object::set(std::string_view key, std::string value) {
  auto place = std::ranges::find(members_, key, &Member::key) - members_.begin();
  take(key);
  if (!value.empty()) members_.insert(members_.begin() + place, {std::string(key), std::move(value)});
}

std::string Object::take(std::string_view key) {
  std::string value;
  for (Member& member : members_) {
    if (member.key == key) value = std::move(member.value);
  }
  std::erase_if(members_, [&](const Member& member) { return member.key == key; });
  return value;
}

std::string Object::text() const {
  std::string out;
  append_to(out);
  return out;
}

void Object::append_to(std::string& out, const Object& extra) const {
  size_t size = out.size() + 16;
  for (const Object* object : {this, &extra}) {
    for (const Member& member : object->members_) size += member.key.size() + member.value.size() + 4;
  }
  out.reserve(size);
  out += '{';
  for (const Object* object : {this, &extra}) {
    for (const Member& member : object->members_) {
      if (member.escaped_key.empty()) append_quoted(out, member.key);
      out.append(member.escaped_key).append(":").append(member.value).append(",");
    }
  }
  if (out.back() == ',') out.pop_back();
  out += '}';
}

}  // namespace mcphub::json
