#include "common/mcp/downgrade.h"

#include <fmt/format.h>
#include <algorithm>
#include <set>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"

namespace mcphub::mcp {
namespace {

using Replacement = std::optional<std::string>;

std::string text_block(std::string_view text, std::string_view annotations = {}) {
  return json::Object{{"type", R"("text")"}, {"text", json::quote(text)}, {"annotations", annotations}}.text();
}

Replacement downgrade_block(std::string_view text, Revision revision) {
  const std::string_view type = json::get(text, "type");
  if (type == R"("resource_link")" && revision < Revision::v2025_06_18) {
    const json::Object link(text);
    return text_block(fmt::format("Resource {}: {}{}{}", link.string("name"), link.string("uri"),
                                  link.has("description") ? "\n" : "", link.string("description")),
                      link.get("annotations"));
  }
  if (type == R"("audio")" && revision < Revision::v2025_03_26) {
    const json::Object audio(text);
    const json::Object blob{
        {"uri", R"("urn:mcphub:audio")"}, {"mimeType", audio.get("mimeType")}, {"blob", audio.get("data")}};
    return json::Object{{"type", R"("resource")"}, {"resource", blob.text()}, {"annotations", audio.get("annotations")}}
        .text();
  }
  return std::nullopt;
}

bool leads_somewhere(std::string_view root, const std::string& reference) {
  if (reference != "#" && !reference.starts_with("#/")) return false;
  for (const std::string& step : split(reference.substr(1), '/')) {
    const auto index = json::as_integer(step);
    const auto list = json::elements(root);
    root = index && *index >= 0 && *index < std::ssize(list) ? list[*index] : json::get(root, step);
  }
  return !root.empty();
}

/// The legacy SDK compiles every output schema as it lists, and one that it cannot costs its host the whole list.
/// That is so for a reference to nothing or to another document, and for a pattern in Python's syntax.
bool may_not_compile(std::string_view root, std::string_view schema, int& references_left) {
  for (const auto& [key, value] : json::members(schema)) {
    const std::string text = key == R"("$ref")" || key == R"("pattern")" ? json::as_string(value).value_or("") : "";
    if (!text.empty() && key == R"("$ref")" && (--references_left < 0 || !leads_somewhere(root, text))) return true;
    for (std::string_view foreign : {"(?P", "(?i", "(?m", "(?s", "(?x", "(?#", "\\A", "\\Z"}) {
      if (text.contains(foreign)) return true;
    }
    if (may_not_compile(root, value, references_left)) return true;
  }
  return std::ranges::any_of(json::elements(schema),
                             [&](std::string_view element) { return may_not_compile(root, element, references_left); });
}

/// The legacy era wants an object for the output. Any other value goes under `result`, as the SDK's servers put it.
/// An empty replacement drops a schema that has no such form.
Replacement downgrade_output_schema(std::string_view schema) {
  const std::string_view type = json::get(schema, "type");
  int references_left = 1000;
  if (may_not_compile(schema, schema, references_left)) return "";
  if (type == R"("object")") return std::nullopt;
  if (!json::is_string(type) || schema.contains(R"("$ref")")) return "";
  json::Object inner(schema);
  const std::string dialect = inner.take("$schema");
  return json::Object{{"$schema", dialect},
                      {"type", R"("object")"},
                      {"properties", json::Object{{"result", inner.text()}}.text()},
                      {"required", R"(["result"])"}}
      .text();
}

/// It also wants an object as the schema of each property.
bool downgrade_tool(json::Object& tool) {
  bool changed = false;
  json::edit(tool, {"outputSchema"}, [&](std::string_view schema) {
    Replacement replacement = downgrade_output_schema(schema);
    changed = replacement.has_value();
    return replacement;
  });
  for (std::string_view schema : {"inputSchema", "outputSchema"}) {
    json::edit(tool, {schema, "properties", "*"}, [&](std::string_view property) -> Replacement {
      if (json::is_object(property)) return std::nullopt;
      changed = true;
      return property == "true" ? "{}" : R"({"not":{}})";
    });
  }
  return changed;
}

void downgrade_structured(json::Object& result, Revision revision) {
  const std::string_view structured = result.get("structuredContent");
  if (structured.empty() || (json::is_object(structured) && revision >= Revision::v2025_06_18)) return;
  const std::string value(structured);
  if (json::elements(result.get("content")).empty()) result.set("content", json::array({text_block(value)}));
  if (!json::is_object(value)) result.set("structuredContent", json::Object{{"result", value}}.text());
}

/// Before 2025-11-25 a sampling message has one block, and before 2025-03-26 no audio.
Replacement downgrade_sampling(std::string_view messages, Revision revision) {
  std::vector<std::string> single;
  for (std::string_view text : json::elements(messages)) {
    json::Object message(text);
    const std::string_view content = json::get(text, "content");
    for (std::string_view block : json::is_array(content) ? json::elements(content) : std::vector{content}) {
      const bool unknown = json::get(block, "type") == R"("audio")" && revision < Revision::v2025_03_26;
      message.set("content", unknown ? text_block("[audio, which this host cannot take]") : std::string(block));
      single.push_back(message.text());
    }
  }
  return json::array(single);
}

/// Before 2025-11-25 a form has no titled choices, and no field that takes several.
bool downgrade_form(json::Object& form) {
  const auto listed = json::elements(form.get("required"));
  const std::set<std::string_view> required(listed.begin(), listed.end());
  std::vector<std::string> fields;
  for (const auto& [quoted, text] : json::members(form.get("properties"))) {
    json::Object field(text);
    if (field.get("type") == R"("array")" && !required.contains(quoted)) continue;
    std::vector<std::string> values;
    std::vector<std::string> titles;
    const std::string choices = field.take("oneOf");
    for (std::string_view choice : json::elements(choices)) {
      values.push_back(json::quote(json::Object(choice).string("const")));
      titles.push_back(json::quote(json::Object(choice).string("title")));
    }
    if (!choices.empty()) {
      field.set("enum", json::array(values));
      field.set("enumNames", json::array(titles));
    }
    fields.push_back(fmt::format("{}:{}", quoted, choices.empty() ? std::string(text) : field.text()));
  }
  form.set("properties", fmt::format("{{{}}}", fmt::join(fields, ",")));
  return true;
}

}  // namespace

void downgrade_result(json::Object& result, Revision revision) {
  json::edit(result, {"tools", "*"}, json::of_object(downgrade_tool));
  downgrade_structured(result, revision);
  if (revision >= Revision::v2025_06_18) return;
  const json::Edit block = [&](std::string_view text) { return downgrade_block(text, revision); };
  json::edit(result, {"content", "*"}, block);
  json::edit(result, {"messages", "*", "content"}, block);
}

void downgrade_question(std::string_view method, json::Object& params, Revision revision) {
  if (method == "elicitation/create" && params.get("mode") == R"("url")" && !params.has("elicitationId"))
    params.set("elicitationId", json::quote(hex(random_bytes(12))));
  if (revision >= Revision::v2025_11_25) return;
  json::edit(params, {"messages"}, [&](std::string_view messages) { return downgrade_sampling(messages, revision); });
  json::edit(params, {"requestedSchema"}, json::of_object(downgrade_form));
}

bool is_portable_tool(std::string_view definition) {
  json::Object tool(definition);
  return !downgrade_tool(tool) && !withdraw_task_offer(tool);
}

bool withdraw_task_offer(json::Object& tool) {
  const std::string_view support = json::get(tool.get("execution"), "taskSupport");
  return !support.empty() && support != R"("forbidden")" && !tool.take("execution").empty();
}

}  // namespace mcphub::mcp
