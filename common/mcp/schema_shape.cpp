#include "common/mcp/schema_shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/base/text.h"
#include "common/mcp/json_text.h"

namespace mcphub::mcp {
namespace {

using Defect = std::optional<std::string>;

enum class Expected {
  icons,
  task_support,
  schema,
  schemas,
  schema_or_schemas,
  schema_map,
  types,
  names,
  list,
  number,
  string,
  boolean,
  object
};
using Forms = std::map<std::string_view, Expected>;

const Forms& keyword_forms() {
  using enum Expected;
  static const Forms forms{
      {"type", types},
      {"properties", schema_map},
      {"patternProperties", schema_map},
      {"$defs", schema_map},
      {"definitions", schema_map},
      {"additionalProperties", schema},
      {"propertyNames", schema},
      {"contains", schema},
      {"not", schema},
      {"if", schema},
      {"then", schema},
      {"else", schema},
      {"allOf", schemas},
      {"anyOf", schemas},
      {"oneOf", schemas},
      {"prefixItems", schemas},
      {"items", schema_or_schemas},
      {"required", names},
      {"enum", list},
      {"minimum", number},
      {"maximum", number},
      {"multipleOf", number},
      {"minLength", number},
      {"maxLength", number},
      {"minItems", number},
      {"maxItems", number},
      {"pattern", string},
      {"$ref", string},
      {"$schema", string},
  };
  return forms;
}

bool is_boolean(std::string_view value) {
  return value == "true" || value == "false";
}

bool is_type_name(std::string_view value) {
  static const std::set<std::string> names{"null", "boolean", "object", "array", "number", "string", "integer"};
  return names.contains(json::as_string(value).value_or(""));
}

bool is_array_of(std::string_view value, bool (*test)(std::string_view)) {
  return json::is_array(value) && std::ranges::all_of(json::elements(value), test);
}

Defect check_value(std::string_view value, Expected form, const std::string& path);

Defect check_members(std::string_view object, const Forms& forms, const std::string& path) {
  for (const auto& [quoted, value] : json::members(object)) {
    auto form = forms.find(*json::as_string(quoted));
    if (form == forms.end()) continue;
    if (auto defect = check_value(value, form->second, fmt::format("{}/{}", path, form->first))) return defect;
  }
  return std::nullopt;
}

Defect check_value(std::string_view value, Expected form, const std::string& path) {
  auto require = [&](bool holds, std::string_view what) {
    return holds ? Defect() : fmt::format("{} is not {}", excerpt(path), what);
  };
  switch (form) {
    case Expected::schema:
      return json::is_object(value) ? check_members(value, keyword_forms(), path)
                                    : require(is_boolean(value), "a schema");
    case Expected::schema_or_schemas:
      return check_value(value, json::is_array(value) ? Expected::schemas : Expected::schema, path);
    case Expected::schemas:
      for (auto element : json::elements(value)) {
        if (auto defect = check_value(element, Expected::schema, path)) return defect;
      }
      return require(json::is_array(value), "a list of schemas");
    case Expected::schema_map:
      for (const auto& [quoted, member] : json::members(value)) {
        if (auto defect = check_value(member, Expected::schema, path + "/" + excerpt(*json::as_string(quoted))))
          return defect;
      }
      return require(json::is_object(value), "an object");
    case Expected::types: return require(is_type_name(value) || is_array_of(value, is_type_name), "a JSON Schema type");
    case Expected::names: return require(is_array_of(value, json::is_string), "a list of names");
    case Expected::icons:
      return require(is_array_of(value, [](std::string_view icon) { return json::is_string(json::get(icon, "src")); }),
                     "a list of icons");
    case Expected::task_support:
      return require(value == R"("forbidden")" || value == R"("optional")" || value == R"("required")",
                     "forbidden, optional or required");
    case Expected::list: return require(json::is_array(value), "a list");
    case Expected::number: return require(json::is_number(value), "a number");
    case Expected::string: return require(json::is_string(value), "a string");
    case Expected::boolean: return require(is_boolean(value), "true or false");
    case Expected::object: return require(json::is_object(value), "an object");
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_tool_defect(std::string_view tool) {
  using enum Expected;
  static const Forms fields{{"title", string},        {"description", string}, {"inputSchema", schema},
                            {"outputSchema", schema}, {"annotations", object}, {"execution", object},
                            {"icons", icons},         {"_meta", object}};
  static const Forms hints{{"title", string},
                           {"readOnlyHint", boolean},
                           {"destructiveHint", boolean},
                           {"idempotentHint", boolean},
                           {"openWorldHint", boolean}};
  if (json::get(json::get(tool, "inputSchema"), "type") != R"("object")")
    return R"(/inputSchema is not a schema of type "object")";
  if (auto defect = check_members(tool, fields, "")) return defect;
  if (auto defect = check_members(json::get(tool, "execution"), {{"taskSupport", task_support}}, "/execution"))
    return defect;
  return check_members(json::get(tool, "annotations"), hints, "/annotations");
}

std::optional<std::string> find_prompt_defect(std::string_view prompt) {
  using enum Expected;
  static const Forms fields{
      {"title", string}, {"description", string}, {"arguments", list}, {"icons", icons}, {"_meta", object}};
  static const Forms argument_fields{{"title", string}, {"description", string}, {"required", boolean}};
  for (std::string_view argument : json::elements(json::get(prompt, "arguments"))) {
    if (!json::is_string(json::get(argument, "name"))) return "an argument has no name";
    if (auto defect = check_members(argument, argument_fields, "/arguments")) return defect;
  }
  return check_members(prompt, fields, "");
}

std::optional<std::string> find_resource_defect(std::string_view resource) {
  using enum Expected;
  static const Forms fields{{"title", string},       {"description", string}, {"mimeType", string}, {"size", number},
                            {"annotations", object}, {"icons", icons},        {"_meta", object}};
  if (!json::is_string(json::get(resource, "name"))) return "it has no name";
  return check_members(resource, fields, "");
}

}  // namespace mcphub::mcp
