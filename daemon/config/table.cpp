#include "daemon/config/table.h"

#include <fmt/ranges.h>
#include <re2/re2.h>
#include <algorithm>
#include <sstream>
#include "common/base/text.h"
#include "common/base/units.h"

namespace mcphub::config {

Result<> Table::read_file(std::string_view text, const std::string& file_name,
                          const std::function<void(const Table&)>& read) {
  if (text.size() > max_file_size)
    return fail(ErrorCode::invalid, fmt::format("{} is over the limit of {}", file_name, format_size(max_file_size)));
  text = without_bom(text);
  try {
    // The parser recurses once for each part of a dotted key, which begins a line or an inline table's member.
    static const RE2 long_key(
        R"re((?m)((?:^|[{,])[ \t\[]*(?:(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*\.[ \t]*){64}))re");
    if (re2::StringPiece found; RE2::PartialMatch(re2::StringPiece(text.begin(), text.size()), long_key, &found))
      throw Fault{1 + static_cast<size_t>(std::count(text.begin(), found.begin(), '\n')),
                  {ErrorCode::invalid, "a key has too many parts"}};
    const toml::table top = toml::parse(text);
    const Table table(top, 1);
    if (const std::string format = table.text("format"); !format.empty() && format != std::to_string(file_format))
      table.refuse("format",
                   fmt::format("its format is {}, and this version reads format {}", excerpt(format), file_format),
                   "upgrade mcphub");
    read(table);
  } catch (const toml::parse_error& problem) {
    return fail(at_line(file_name, problem.source().begin.line,
                        {ErrorCode::invalid, "this is not TOML", excerpt(problem.description())}));
  } catch (const Fault& fault) {
    return fail(at_line(file_name, fault.line, fault.error));
  }
  return {};
}

size_t Table::line_of(std::string_view key) const {
  const auto found = table_->find(key);
  return found == table_->end() ? line_ : found->first.source().begin.line;
}

std::vector<std::string> Table::keys() const {
  std::vector<std::string> all;
  for (const auto& [key, value] : *table_) all.emplace_back(key.str());
  return all;
}

void Table::allow(const std::vector<std::string_view>& keys) const {
  for (const auto& [key, value] : *table_) {
    if (std::ranges::count(keys, key.str()) == 0)
      refuse(key.str(), fmt::format("'{}' is not a key here", excerpt(key.str())),
             fmt::format("the keys are {}", fmt::join(keys, ", ")));
  }
}

void Table::refuse(std::string_view key, std::string message, std::string hint) const {
  throw Fault{line_of(key), {ErrorCode::invalid, std::move(message), {}, std::move(hint)}};
}

std::string Table::text_of(std::string_view key, const toml::node& node) const {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* truth = node.as_boolean()) return truth->get() ? "true" : "false";
  if (const auto* time = node.as_date_time()) return (std::ostringstream() << time->get()).str();
  // 1.10 would come out as 1.1.
  refuse(key, fmt::format("'{}' must be text", excerpt(key)), "put it in quotes");
}

std::string Table::text(std::string_view key) const {
  return has(key) ? text_of(key, *table_->get(key)) : "";
}

std::vector<std::string> Table::texts(std::string_view key) const {
  const toml::array* array = (*table_)[key].as_array();
  if (array == nullptr) return has(key) ? std::vector{text(key)} : std::vector<std::string>();
  std::vector<std::string> all;
  for (const toml::node& element : *array) all.push_back(text_of(key, element));
  return all;
}

bool Table::truth(std::string_view key, bool otherwise) const {
  if (has(key) && !is_truth(key)) refuse(key, fmt::format("'{}' must be true or false", key));
  return (*table_)[key].value_or(otherwise);
}

Table Table::table(std::string_view key) const {
  static const toml::table empty;
  if (has(key) && !is_table(key)) refuse(key, fmt::format("'{}' must be a table", excerpt(key)));
  return {has(key) ? *(*table_)[key].as_table() : empty, line_of(key)};
}

std::vector<Table> Table::tables(std::string_view key) const {
  const toml::array* array = (*table_)[key].as_array();
  if (!has(key) || (array != nullptr && array->empty())) return {};
  if (array == nullptr || !array->is_array_of_tables())
    refuse(key, fmt::format("'{0}' must be a list of tables, each under [[{0}]]", key));
  std::vector<Table> all;
  for (const toml::node& element : *array) all.push_back({*element.as_table(), element.source().begin.line});
  return all;
}

}  // namespace mcphub::config
