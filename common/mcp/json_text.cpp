#include "common/mcp/json_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <ranges>
#include <utility>

#include "common/base/find_byte.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"

namespace mcphub::json {
namespace {

/// For a string in which the quote at `at` follows a backslash. Such a string tends to have many.
size_t escaped_string_end(std::string_view text, size_t at) {
  auto may_end = [](auto c, auto last, auto before) { return (c == '"') & ((last != '\\') | (before == '\\')); };
  for (; (at = find_byte<1, 2>(text, at, may_end)) < text.size(); ++at) {
    size_t backslashes = 0;
    while (text[at - 1 - backslashes] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return at + 1;
  }
  return text.size();
}

inline size_t string_end(std::string_view text, size_t at) {
  at = find_byte(text, at + 1, [](auto c) { return c == '"'; });
  if (at == text.size()) return at;
  return text[at - 1] == '\\' ? escaped_string_end(text, at) : at + 1;
}

bool is_space(char c) {
  return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

char32_t code_unit(std::string_view escape) {
  uint32_t unit = 0;
  if (escape.size() >= 6 && escape.starts_with("\\u")) std::from_chars(&escape[2], escape.begin() + 6, unit, 16);
  return unit;
}

void append_quoted_utf8(std::string& out, std::string_view text) {
  out += '"';
  for (size_t at = 0;; ++at) {
    const size_t from = std::exchange(at, plain_end(text, at));
    out.append(text.data() + from, at - from);
    if (at == text.size()) break;
    out += '\\';
    if (const char c = text[at]; c == '"' || c == '\\' || c == '\n') {
      out += c == '\n' ? 'n' : c;
    } else {
      out += fmt::format("u{:04x}", static_cast<int>(c));
    }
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

size_t plain_end(std::string_view text, size_t at) {
  return find_byte(text, at, [](auto c) { return (c < 0x20) | (c == '"') | (c == '\\'); });
}

size_t value_end(std::string_view text, size_t at) {
  if (text[at] == '"') return string_end(text, at);
  if (text[at] != '{' && text[at] != '[') {
    for (++at; at < text.size() && text[at] != ',' && text[at] != ']' && text[at] != '}' && !is_space(text[at]);) ++at;
    return at;
  }
  for (size_t depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (c == '"') {
      at = string_end(text, at) - 1;
    } else if (c == '{' || c == '[') {
      ++depth;
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return at + 1;
    }
  }
  return text.size();
}

std::string_view next_item(std::string_view container, size_t& at) {
  while (at < container.size() && (container[at] == ',' || container[at] == ':' || is_space(container[at]))) ++at;
  if (at >= container.size() || container[at] == '}' || container[at] == ']') return {};
  const size_t start = at;
  at = container[at] == '"' ? string_end(container, at) : value_end(container, at);
  return container.substr(start, at - start);
}

size_t unescape(std::string_view text, std::string& out) {
  if (text[1] != 'u') {
    const char c = text[1];
    out += c == 'n' ? '\n' : c == 't' ? '\t' : c == 'r' ? '\r' : c == 'b' ? '\b' : c == 'f' ? '\f' : c;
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

std::string_view unquoted(std::string_view string, std::string& room) {
  string = string.substr(1, string.size() - 2);
  auto next_escape = [&] { return find_byte(string, 0, [](auto c) { return c == '\\'; }); };
  size_t escape = next_escape();
  if (escape == string.size()) return string;
  // No escape is shorter than what it stands for.
  room.resize(string.size());
  char* out = room.data();
  for (std::string piece; escape < string.size(); escape = next_escape()) {
    out = std::ranges::copy(string.substr(0, escape), out).out;
    if (const char c = string[escape + 1]; c == '"' || c == 'n') {
      *out++ = c == 'n' ? '\n' : c;
      string.remove_prefix(escape + 2);
    } else {
      piece.clear();
      string.remove_prefix(escape + unescape(string.substr(escape), piece));
      out = std::ranges::copy(piece, out).out;
    }
  }
  room.resize(std::ranges::copy(string, out).out - room.data());
  return room;
}

std::optional<std::string> as_string(std::string_view value) {
  if (!is_string(value)) return std::nullopt;
  std::string room;
  const std::string_view text = unquoted(value, room);
  return room.empty() ? std::string(text) : std::move(room);
}

std::optional<int64_t> as_integer(std::string_view value) {
  return whole_text_as<int64_t>(value);
}

std::optional<double> as_number(std::string_view value) {
  return whole_text_as<double>(value);
}

void append_quoted(std::string& out, std::string_view text) {
  if (find_byte(text, 0, [](auto c) { return (c < 0x20) | (c > 0x7f) | (c == '"') | (c == '\\'); }) == text.size()) {
    ((out += '"') += text) += '"';
    return;
  }
  if (is_utf8(text)) return append_quoted_utf8(out, text);
  append_quoted_utf8(out, valid_utf8(text));
}

std::string quote(std::string_view text) {
  std::string out;
  out.reserve(text.size() + 2);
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
  for (const MemberView& member : EachMember(object)) found.push_back(member);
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
  std::string room;
  for (const auto& [quoted, value] : EachMember(object)) {
    if (quoted.size() >= key.size() + 2 && unquoted(quoted, room) == key) found = value;
  }
  return found;
}

Object::Object(std::string_view object) {
  if (object.size() > 2) members_.reserve(4);
  std::string room;
  for (const auto& [quoted, value] : EachMember(object)) {
    const std::string_view key = unquoted(quoted, room);
    members_.emplace_back(std::string(key), std::string(value), std::string(key.data() == room.data() ? quoted : ""));
  }
}

Object::Object(std::initializer_list<std::pair<std::string_view, std::string_view>> members) {
  for (const auto& [key, value] : members) {
    if (value.empty()) continue;
    members_.reserve(members.size());
    members_.emplace_back(std::string(key), std::string(value));
  }
}

std::string_view Object::get(std::string_view key) const {
  auto member = std::find_if(members_.rbegin(), members_.rend(), [&](const Member& m) { return m.key == key; });
  return member == members_.rend() ? std::string_view() : member->value;
}

void Object::set(std::string_view key, std::string value) {
  auto has_key = [&](const Member& member) { return member.key == key; };
  const auto first = std::ranges::find_if(members_, has_key);
  if (value.empty()) {
    members_.erase(std::remove_if(first, members_.end(), has_key), members_.end());
  } else if (first == members_.end()) {
    if (members_.empty()) members_.reserve(4);
    members_.emplace_back(std::string(key), std::move(value));
  } else {
    first->value = std::move(value);
    first->escaped_key.clear();
    members_.erase(std::remove_if(first + 1, members_.end(), has_key), members_.end());
  }
}

std::string Object::take(std::string_view key) {
  const auto last = std::find_if(members_.rbegin(), members_.rend(), [&](const Member& m) { return m.key == key; });
  if (last == members_.rend()) return {};
  std::string value = std::move(last->value);
  set(key, {});
  return value;
}

std::string Object::text() const {
  std::string out;
  append_to(out);
  return out;
}

size_t Object::size() const {
  size_t size = 2;
  for (const Member& member : members_) size += member.key.size() + member.value.size() + 4;
  return size;
}

void Object::append_to(std::string& out, const Object& extra) const {
  out.reserve(out.size() + size() + extra.size());
  out += '{';
  for (const Object* object : {this, &extra}) {
    for (const Member& member : object->members_) {
      if (member.escaped_key.empty()) {
        append_quoted_utf8(out, member.key);
      } else {
        out += member.escaped_key;
      }
      out += ':';
      out += member.value;
      out += ',';
    }
  }
  if (out.back() == ',') out.pop_back();
  out += '}';
}

}  // namespace mcphub::json
