#include "common/mcp/headers.h"

#include <algorithm>

#include <fmt/format.h>
#include <cmath>
#include <set>
#include "common/base/crypto.h"
#include "common/base/text.h"

namespace mcphub::mcp {
namespace {

constexpr std::string_view encoded_start = "=?base64?";
constexpr std::string_view encoded_end = "?=";

bool looks_encoded(std::string_view value) {
  return value.starts_with(encoded_start) && value.substr(encoded_start.size()).ends_with(encoded_end);
}

bool is_plain(std::string_view value) {
  return std::ranges::all_of(value, [](char c) { return (c >= ' ' && c <= '~') || c == '\t'; });
}

constexpr std::string_view mark = "x-mcp-header";

/// Finds the marks of a schema, and the first that breaks a rule.
struct MarkFinder {
  std::vector<HeaderParameter> found;
  std::set<std::string> names;
  std::vector<std::string> path;
  std::string defect;

  /// `reachable` says that only `properties` lead here.
  void visit(std::string_view schema, bool reachable) {
    for (std::string_view element : json::elements(schema)) visit(element, false);
    for (const auto& [quoted, value] : json::members(schema)) {
      const std::string keyword = *json::as_string(quoted);
      auto is = [&](std::initializer_list<std::string_view> words) { return std::ranges::count(words, keyword) > 0; };
      if (keyword == mark) {
        take(schema, value, reachable && !path.empty());
      } else if (is({"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"})) {
        for (const auto& member : json::members(value)) {
          path.push_back(*json::as_string(member.quoted_key));
          visit(member.value, reachable && keyword == "properties");
          path.pop_back();
        }
      } else if (!is({"const", "default", "enum", "examples"})) {
        visit(value, false);
      }
    }
  }

  void take(std::string_view schema, std::string_view value, bool reachable) {
    const std::string name = json::as_string(value).value_or("");
    auto types = json::elements(json::get(schema, "type"));
    std::erase(types, R"("null")");
    const std::string_view type = types.size() == 1 ? types[0] : json::get(schema, "type");
    auto refuse = [&](std::string_view why) { defect = fmt::format("its {} {} {}", mark, excerpt(value), why); };
    if (!is_token(name)) return refuse("is not a header's name");
    if (!names.insert(to_lower(name)).second) return refuse("is used twice");
    if (!reachable) return refuse("is not on a property that only properties lead to");
    if (type != R"("string")" && type != R"("integer")" && type != R"("boolean")")
      return refuse("is not on a string, an integer or a boolean");
    found.push_back({"Mcp-Param-" + name, path});
  }
};

std::string_view argument_at(std::string_view arguments, const std::vector<std::string>& path) {
  for (const std::string& key : path) arguments = json::get(arguments, key);
  return arguments;
}

}  // namespace

std::optional<std::string> name_for_header(std::string_view method, const json::Object& params) {
  if (method == "tools/call" || method == "prompts/get") return json::as_string(params.get("name"));
  if (method == "resources/read") return json::as_string(params.get("uri"));
  if (method.starts_with("tasks/")) return json::as_string(params.get("taskId"));
  return std::nullopt;
}

std::optional<std::string> decode_header_value(std::string_view value) {
  if (looks_encoded(value))
    return decode_base64(value.substr(encoded_start.size(), value.size() - encoded_start.size() - encoded_end.size()));
  if (is_plain(value)) return std::string(value);
  return std::nullopt;
}

std::string encode_header_value(std::string_view value) {
  if (is_plain(value) && !value.contains('\t') && trim(value) == value && !looks_encoded(value))
    return std::string(value);
  return fmt::format("{}{}{}", encoded_start, base64(value), encoded_end);
}

std::optional<std::string> HeaderParameter::value_in(std::string_view arguments) const {
  const std::string_view value = argument_at(arguments, path);
  // 42.0 and 4.2e1 are integers too.
  if (auto number = json::as_number(value); number && std::trunc(*number) == *number && std::abs(*number) < 0x1p53)
    return std::to_string(static_cast<int64_t>(*number));
  if (json::is_number(value) || value == "true" || value == "false") return std::string(value);
  return json::as_string(value);
}

bool HeaderParameter::agrees(std::optional<std::string_view> sent, std::string_view arguments) const {
  const auto expected = value_in(arguments);
  if (!sent || !expected) return !sent && !expected;
  const auto decoded = decode_header_value(*sent);
  if (!decoded || decoded == expected) return decoded.has_value();
  const auto number = json::as_number(argument_at(arguments, path));
  return number && std::abs(*number) < 0x1p53 && number == json::as_number(*decoded);
}

std::expected<std::vector<HeaderParameter>, std::string> find_header_parameters(std::string_view input_schema) {
  MarkFinder finder;
  if (input_schema.contains(mark)) finder.visit(input_schema, true);
  if (!finder.defect.empty()) return std::unexpected(finder.defect);
  return finder.found;
}

}  // namespace mcphub::mcp
