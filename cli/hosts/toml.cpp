#include "cli/hosts/toml.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>
#include <set>
#include <span>
#include <sstream>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"

namespace mcphub::cli {
namespace {

std::string toml_key(std::span<const std::string> path) {
  std::string text;
  for (const std::string& key : path)
    text.append(text.empty() ? "" : ".").append(is_made_of(key, "_-") ? key : json::quote(key));
  return text;
}

std::vector<std::string> assignments(std::string_view object);

std::string toml_value(std::string_view value) {
  if (json::is_object(value)) return fmt::format("{{ {} }}", fmt::join(assignments(value), ", "));
  if (!json::is_array(value)) return json::compact(value);
  std::vector<std::string> elements;
  std::ranges::transform(json::elements(value), std::back_inserter(elements), toml_value);
  return fmt::format("[{}]", fmt::join(elements, ", "));
}

std::vector<std::string> assignments(std::string_view object) {
  std::vector<std::string> lines;
  std::ranges::transform(json::members(object), std::back_inserter(lines), [](const json::MemberView& member) {
    return fmt::format("{} = {}", toml_key(KeyPath{*json::as_string(member.quoted_key)}), toml_value(member.value));
  });
  return lines;
}

/// Whether it has lines of its own, and does not follow an `=`.
bool is_section(const toml::node& node) {
  const toml::node& first = node.is_array_of_tables() ? node.as_array()->front() : node;
  return first.is_table() && !first.as_table()->is_inline();
}

void collect_lines(const toml::node& node, std::set<size_t>& lines) {
  if (const auto* table = node.as_table(); table != nullptr && is_section(node)) {
    lines.insert(node.source().begin.line);
    for (const auto& [key, member] : *table) collect_lines(member, lines);
  } else if (is_section(node)) {
    for (const toml::node& element : *node.as_array()) collect_lines(element, lines);
  } else {
    for (size_t line = node.source().begin.line; line <= node.source().end.line; ++line) lines.insert(line);
  }
}

/// One edit of a text.
class TomlEditor {
 public:
  explicit TomlEditor(std::string& text) : text_(text), line_end_(line_end_of(text)) {
    line_starts_ = {0, text.size() - without_bom(text).size()};
    for (size_t at = 0; (at = text.find('\n', at)) != std::string::npos;) line_starts_.push_back(++at);
    line_starts_.push_back(text.size());
  }

  void replace(const toml::node& old, std::string_view value) {
    const size_t from = offset(old.source().begin);
    text_.replace(from, offset(old.source().end) - from, toml_value(value));
  }

  void remove_lines(const toml::node& node) {
    std::set<size_t> lines;
    collect_lines(node, lines);
    // The blank line that set a table apart goes with it.
    for (const size_t line : std::set(lines)) {
      if (line < 2 || lines.contains(line - 1) || !trim(line_text(line - 1)).empty() ||
          !trim(line_text(line)).starts_with('['))
        continue;
      size_t next = line;
      while (lines.contains(next)) ++next;
      if (trim(line_text(next)).empty()) lines.insert(line - 1);
    }
    for (auto line = lines.rbegin(); line != lines.rend(); ++line)
      text_.erase(line_starts_.at(*line), line_text(*line).size());
  }

  void remove_inline(const toml::key& key, const toml::node& node) {
    size_t from = offset(key.source().begin);
    size_t to = offset(node.source().end);
    const size_t next = text_.find_first_not_of(" \t", to);
    const size_t before = text_.find_last_not_of(" \t", from - 1);
    if (text_[next] == ',') {
      to = text_.find_first_not_of(" \t", next + 1);
    } else if (text_[before] == ',') {
      from = before;
    }
    text_.erase(from, to - from);
  }

  void insert_inline(const toml::table& table, const std::string& assignment) {
    text_.insert(text_.find_first_not_of(" \t", offset(table.source().begin) + 1),
                 assignment + (table.empty() ? "" : ", "));
  }

  void insert_line(const toml::table& table, const std::string& assignment) {
    size_t last = table.source().begin.line;
    for (const auto& [key, member] : table)
      last = std::max<size_t>(last, is_section(member) ? 0 : member.source().end.line);
    text_.insert(line_starts_.at(last + 1),
                 fmt::format("{}{}{}", line_text(last).ends_with('\n') ? "" : line_end_, assignment, line_end_));
  }

  void append_table(const KeyPath& path, std::string_view object) {
    if (!without_bom(text_).empty()) text_.append(text_.ends_with('\n') ? "" : line_end_).append(line_end_);
    text_ += fmt::format("[{}]{}", toml_key(path), line_end_);
    for (const std::string& line : assignments(object)) text_.append(line).append(line_end_);
  }

 private:
  std::string_view line_text(size_t line) const {
    if (line + 1 >= line_starts_.size()) return {};
    return std::string_view(text_).substr(line_starts_[line], line_starts_[line + 1] - line_starts_[line]);
  }

  /// Columns count characters.
  size_t offset(toml::source_position position) const {
    size_t at = line_starts_.at(position.line);
    for (size_t column = 1; column < position.column && at < text_.size(); ++column) {
      ++at;
      while ((text_[at] & 0xC0) == 0x80) ++at;
    }
    return at;
  }

  std::string& text_;
  std::string line_end_;
  std::vector<size_t> line_starts_;  ///< By the line's number, and then the text's end.
};

}  // namespace

std::expected<std::string, SyntaxFault> read_toml(std::string_view text) try {
  std::ostringstream out;
  out << toml::json_formatter(toml::parse(without_bom(text)));
  return out.str();
} catch (const toml::parse_error& error) {
  // What follows "saw" may be a piece of a credential.
  return std::unexpected(SyntaxFault{error.source().begin.line,
                                     std::string(error.description().substr(0, error.description().find(", saw")))});
}

std::string edit_toml(std::string text, const KeyPath& path, const std::string& value) {
  const toml::table root = toml::parse(without_bom(text));
  TomlEditor editor(text);
  const toml::table* table = &root;
  size_t depth = 0;
  for (; depth + 1 < path.size() && (*table)[path[depth]].is_table(); ++depth) table = (*table)[path[depth]].as_table();
  const auto old = table->find(path[depth]);
  if (old == table->end()) {
    if (value.empty()) return text;
    const std::string assignment = fmt::format("{} = {}", toml_key(std::span(path).subspan(depth)), toml_value(value));
    if (table->is_inline()) {
      editor.insert_inline(*table, assignment);
    } else if (path.size() == 2 && json::is_object(value)) {
      editor.append_table(path, value);
    } else {
      editor.insert_line(*table, assignment);
    }
  } else if (!value.empty() && !is_section(old->second)) {
    editor.replace(old->second, value);
  } else {
    table->is_inline() ? editor.remove_inline(old->first, old->second) : editor.remove_lines(old->second);
    if (!value.empty() && read_toml(text) && !table->is_inline()) return edit_toml(std::move(text), path, value);
  }
  return text;
}

size_t toml_line(std::string_view text, const KeyPath& path) {
  const toml::table root = toml::parse(without_bom(text));
  const toml::node* node = &root;
  for (const std::string& key : path) node = node->as_table()->get(key);
  return node->source().begin.line;
}

}  // namespace mcphub::cli
