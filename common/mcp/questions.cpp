#include "common/mcp/questions.h"

#include <fmt/format.h>
#include "common/mcp/json_edit.h"

namespace mcphub::mcp {

bool is_question(std::string_view method) {
  return method == "elicitation/create" || method == "sampling/createMessage" || method == "roots/list";
}

std::string offered_capabilities(bool with_roots) {
  const json::Object extensions{{extension::apps, R"({"mimeTypes":["text/html;profile=mcp-app"]})"}};
  return json::Object{{"elicitation", R"({"form":{},"url":{}})"},
                      {"sampling", R"({"tools":{}})"},
                      {"roots", with_roots ? R"({"listChanged":true})" : ""},
                      {"extensions", extensions.text()}}
      .text();
}

std::optional<std::string> missing_capability(std::string_view question, std::string_view capabilities) {
  const std::string method = json::as_string(json::get(question, "method")).value_or("");
  const std::string name = method.substr(0, method.find('/'));
  const std::string_view params = json::get(question, "params");
  const std::string_view declared = json::get(capabilities, name);
  auto declares = [&](std::string_view part) { return json::is_object(json::get(declared, part)); };
  auto missing = [&](std::string_view parts) { return json::Object{{name, parts}}.text(); };

  if (name == "elicitation" && json::get(params, "mode") == R"("url")" && !declares("url"))
    return missing(R"({"url":{}})");
  // A host that names neither mode has forms.
  if (name == "elicitation" && json::get(params, "mode") != R"("url")" && declares("url") && !declares("form"))
    return missing(R"({"form":{}})");
  const bool uses_tools = !json::get(params, "tools").empty() || !json::get(params, "toolChoice").empty();
  if (name == "sampling" && uses_tools && !declares("tools")) return missing(R"({"tools":{}})");
  if (!is_question(method) || !json::is_object(declared)) return missing("{}");
  return std::nullopt;
}

std::optional<std::string> first_missing_capability(std::string_view questions, std::string_view capabilities) {
  for (const json::MemberView& question : json::members(questions)) {
    if (auto missing = missing_capability(question.value, capabilities)) return missing;
  }
  return std::nullopt;
}

Reply lacks_capability(std::string_view missing) {
  return Reply::error(code::missing_capability, fmt::format("The server needs the client capability {}", missing),
                      json::Object{{"requiredCapabilities", missing}}.text());
}

bool has_extension(std::string_view capabilities, std::string_view name) {
  return json::is_object(json::get_at(capabilities, {"extensions", name}));
}

void label_questions(Reply& reply, std::string_view server) {
  const json::Edit label = [&](std::string_view message) -> std::optional<std::string> {
    if (!json::is_string(message)) return std::nullopt;
    return fmt::format("\"[{}] {}", server, message.substr(1));
  };
  json::edit(reply.body, {"inputRequests", "*", "params", "message"}, label);
  if (reply.error_code() == code::url_elicitation_required)
    json::edit(reply.body, {"data", "elicitations", "*", "message"}, label);
}

}  // namespace mcphub::mcp
