#include "cli/hosts/jsonc.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_edit.h"

namespace mcphub::cli {
namespace {

constexpr std::string_view spaces = " \t\r\n";
constexpr size_t nowhere = std::string_view::npos;

/// The text with spaces in place of its comments and its byte order mark. One that is not closed is left.
std::string without_comments(std::string_view text) {
  std::string plain(text);
  std::fill_n(plain.begin(), text.size() - without_bom(text).size(), ' ');
  for (size_t at = 0; (at = text.find_first_of("\"/", at)) != nowhere;) {
    const std::string_view rest = text.substr(at);
    size_t end = at + 1;
    if (rest.starts_with('"')) {
      for (; end < text.size() && text[end] != '"' && text[end] != '\n'; ++end) end += text[end] == '\\' ? 1 : 0;
      ++end;
    } else if (rest.starts_with("//") || rest.starts_with("/*")) {
      const size_t close =
          rest[1] == '/' ? std::min(text.find_first_of("\r\n", at), text.size()) : text.find("*/", at + 2);
      if (close == nowhere) break;
      end = close + (rest[1] == '/' ? 0 : 2);
      plain.replace(at, end - at, end - at, ' ');
    }
    at = end;
  }
  return plain;
}

std::string without_trailing_commas(std::string plain) {
  char last = ',';
  for (size_t at = 0; (at = plain.find_first_not_of(spaces, at)) != nowhere;) {
    const char c = plain[at];
    const size_t next = c == ',' ? plain.find_first_not_of(spaces, at + 1) : nowhere;
    if (next != nowhere && (plain[next] == '}' || plain[next] == ']') && !std::string_view(",[{:").contains(last))
      plain[at] = ' ';
    last = c;
    at = c == '"' ? std::max(json::value_end(plain, at), at + 1) : at + 1;
  }
  return plain;
}

size_t line_start(std::string_view text, size_t at) {
  return text.substr(0, at).rfind('\n') + 1;
}

/// How values are laid out. Without a line end, they stay on one line.
struct Layout {
  std::string line_end;
  std::string step;
  std::string gap = " ";

  std::string write(std::string_view value, const std::string& indent) const {
    std::string text;
    if (json::is_array(value)) {
      for (const std::string_view element : json::elements(value))
        text.append(text.empty() ? "" : "," + gap).append(json::compact(element));
      return "[" + text + "]";
    }
    if (!json::is_object(value)) return std::string(value);
    const std::string inner = line_end.empty() ? "" : indent + step;
    for (const auto& [key, member] : json::members(value))
      text += fmt::format("{}{}{}{}:{}{}",
                          text.empty()       ? ""
                          : line_end.empty() ? "," + gap
                                             : ",",
                          line_end, inner, key, gap, write(member, inner));
    return text.empty() ? "{}" : fmt::format("{{{}{}{}}}", text, line_end, line_end.empty() ? "" : indent);
  }
};

/// One edit of a text. Views are into `plain_`, whose offsets are the text's.
class JsonEditor {
 public:
  explicit JsonEditor(std::string& text)
      : text_(text), with_commas_(without_comments(text)), plain_(without_trailing_commas(with_commas_)) {
    const auto members = json::members(root());
    layout_.line_end = members.empty() || is_spread(root()) ? line_end_of(text) : "";
    layout_.step =
        members.empty() || !begins_line(members[0].quoted_key) ? "  " : indent_at(start(members[0].quoted_key));
    if (!members.empty() && layout_.line_end.empty() && end(members[0].quoted_key) + 1 == start(members[0].value))
      layout_.gap.clear();
  }

  std::string_view root() const { return trim(plain_); }

  void replace(std::string_view old, std::string_view value) {
    text_.replace(start(old), old.size(), layout_.write(value, indent_at(start(old))));
  }

  void insert(std::string_view object, const std::string& key, std::string_view value) {
    const auto members = json::members(object);
    const size_t close = end(object) - 1;
    size_t at = text_.find_last_not_of(spaces, close - 1) + 1;
    const bool has_comma = !members.empty() && comma_after(members.back().value) != nowhere;
    const bool ends_line = text_.find('\n', at) < close;
    Layout layout = layout_;
    if (ends_line) layout.line_end = line_end_of(text_);
    if (!ends_line && !members.empty() && !begins_line(members.back().quoted_key)) layout.line_end.clear();
    const std::string outer = indent_at(start(object));
    const std::string indent = !members.empty() && begins_line(members.back().quoted_key)
                                   ? indent_at(start(members.back().quoted_key))
                                   : outer + layout.step;
    std::string member =
        fmt::format("{}:{}{}{}", json::quote(key), layout.gap, layout.write(value, indent), has_comma ? "," : "");
    if (layout.line_end.empty()) {
      member.insert(0, members.empty() ? "" : layout.gap);
    } else {
      member.insert(0, layout.line_end + indent);
      if (ends_line) at = text_.find_first_of("\r\n", at);
      if (!ends_line && members.empty()) member += layout.line_end + outer;
    }
    text_.insert(at, member);
    if (!members.empty() && !has_comma) text_.insert(end(members.back().value), ",");
  }

  void remove(std::string_view object, std::string_view value) {
    const auto members = json::members(object);
    const auto member =
        std::ranges::find_if(members, [&](const auto& other) { return other.value.begin() == value.begin(); });
    size_t from = start(member->quoted_key);
    size_t to = end(value);
    size_t comma = comma_after(value);
    if (comma == to) {
      ++to;
      comma = nowhere;
    } else if (comma != nowhere) {
      erase(std::exchange(comma, nowhere), 1);
    } else if (member != members.begin()) {
      comma = comma_after((member - 1)->value);
    }
    const size_t next = text_.find_first_not_of(" \t", to);
    if (begins_line(member->quoted_key) && (text_[next] == '\r' || text_[next] == '\n')) {
      from = line_start(text_, from);
      to = text_.find('\n', next) + 1;
    } else if (begins_line(member->quoted_key) && text_[next] != '}') {
      to = next;
    } else if (const size_t before = text_.find_last_not_of(" \t", from - 1); text_[before] != '\n') {
      from = before + 1;
    }
    erase(from, to - from);
    if (comma != nowhere) erase(comma, 1);
    // A comma that was not the last may be so now.
    if (const size_t last = plain_.find_last_not_of(spaces, from - (comma != nowhere ? 2 : 1));
        member + 1 == members.end() && plain_[last] == ',')
      plain_[last] = ' ';
  }

 private:
  /// Keeps the three in step, so that any number of members can be removed.
  void erase(size_t at, size_t count) {
    for (std::string* copy : {&text_, &with_commas_, &plain_}) copy->erase(at, count);
  }

  size_t start(std::string_view part) const { return part.begin() - plain_.data(); }
  size_t end(std::string_view part) const { return start(part) + part.size(); }
  bool is_spread(std::string_view part) const { return text_.find('\n', start(part)) < end(part); }
  bool begins_line(std::string_view part) const {
    return line_start(text_, start(part)) + indent_at(start(part)).size() == start(part);
  }

  std::string indent_at(size_t at) const {
    const size_t line = line_start(text_, at);
    return text_.substr(line, text_.find_first_not_of(" \t", line) - line);
  }

  size_t comma_after(std::string_view value) const {
    const size_t next = with_commas_.find_first_not_of(spaces, end(value));
    return with_commas_[next] == ',' ? next : nowhere;
  }

  std::string& text_;
  std::string with_commas_;
  std::string plain_;
  Layout layout_;
};

}  // namespace

std::expected<std::string, SyntaxFault> read_jsonc(std::string_view text) {
  std::string plain = without_trailing_commas(without_comments(text));
  if (trim(plain).empty()) return "{}";
  if (const std::string valid = json::is_utf8(plain) ? plain : valid_utf8(plain); valid != plain)
    return std::unexpected(
        SyntaxFault{line_at(text, std::ranges::mismatch(plain, valid).in1 - plain.begin()), "it is not UTF-8 text"});
  if (auto flaw = json::check(plain)) {
    const size_t at = std::min(flaw->offset, plain.find_last_not_of(spaces));
    return std::unexpected(SyntaxFault{line_at(text, at), flaw->message.substr(0, flaw->message.find(" at byte"))});
  }
  if (!json::is_object(trim(plain)))
    return std::unexpected(SyntaxFault{line_at(text, plain.find_first_not_of(spaces)), "it holds no object"});
  return plain;
}

std::string edit_jsonc(std::string text, const KeyPath& path, std::string value) {
  if (value.empty()) return remove_from_jsonc(std::move(text), {path});
  if (trim(without_comments(text)).empty()) {
    const std::string line_end(line_end_of(text));
    text += fmt::format("{}{{}}{}", without_bom(text).empty() || text.ends_with('\n') ? "" : line_end, line_end);
  }
  JsonEditor editor(text);
  std::string_view object = editor.root();
  size_t depth = 0;
  for (; depth + 1 < path.size() && json::is_object(json::get(object, path[depth])); ++depth)
    object = json::get(object, path[depth]);
  const std::string_view old = json::get(object, path[depth]);

  for (size_t inner = path.size() - 1; inner > depth; --inner) value = json::Object{{path[inner], value}}.text();
  old.empty() ? editor.insert(object, path[depth], value) : editor.replace(old, value);
  return text;
}

std::string remove_from_jsonc(std::string text, const std::vector<KeyPath>& paths) {
  JsonEditor editor(text);
  // A key may stand there twice.
  for (auto path = paths.begin(); path != paths.end();) {
    std::string_view object;
    std::string_view value = editor.root();
    for (const std::string& key : *path) value = json::get(object = value, key);
    if (value.empty()) {
      ++path;
    } else {
      editor.remove(object, value);
    }
  }
  return text;
}

JsonLiberties liberties_in(std::string_view text) {
  const std::string plain = without_comments(without_bom(text));
  return {plain != without_bom(text), without_trailing_commas(plain) != plain, without_bom(text) != text};
}

}  // namespace mcphub::cli
