#include "daemon/gateway/own_tools.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>

namespace mcphub::gateway {
namespace {

constexpr size_t most_for_server_names = 600;

std::string own_definition(std::string_view name, std::string_view description, std::string_view properties,
                           std::string_view required, bool only_reads) {
  return json::Object{
      {"name", json::quote(name)},
      {"description", json::quote(description)},
      {"inputSchema", json::Object{{"type", R"("object")"}, {"properties", properties}, {"required", required}}.text()},
      {"annotations", only_reads ? R"({"readOnlyHint":true})" : R"({"readOnlyHint":false})"}}
      .text();
}

std::string server_names(const std::vector<Route>& tools) {
  std::string names;
  const Server* last = nullptr;
  for (const Route& tool : tools) {
    if (std::exchange(last, tool.server) == tool.server) continue;
    if (names.size() > most_for_server_names) return names + " and more";
    names.append(names.empty() ? "" : ", ").append(tool.server->name());
  }
  return names.empty() ? "none" : names;
}

}  // namespace

std::string search_tool_definitions(const std::vector<Route>& tools) {
  constexpr std::string_view wrapped =
      R"({"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":true,"description":"The tool's own"}})";
  return fmt::format(
      "{},{},{},{}",
      own_definition(
          own_tool::find,
          "Finds tools by what they do. Gives each one's name, risk class and arguments, best first. Servers: " +
              server_names(tools) + ".",
          R"({"query":{"type":"string","description":"What you want to do, in a few words"},)"
          R"("server":{"type":"string","description":"Only this server's tools"},)"
          R"("limit":{"type":"integer","minimum":1,"maximum":25}})",
          R"(["query"])", true),
      own_definition(own_tool::describe, "Gives a tool's whole description and the schema of its arguments.",
                     R"({"name":{"type":"string"}})", R"(["name"])", true),
      own_definition(own_tool::call_read, "Calls a tool whose risk class is read. Prefer it to call_tool for those.",
                     wrapped, R"(["name"])", true),
      own_definition(own_tool::call_any, "Calls any tool that find_tools gave. It may change things.", wrapped,
                     R"(["name"])", false));
}

std::string read_more_definition() {
  return own_definition(own_tool::read_more,
                        "Gives a further page of a result that was cut. The note at the cut has the id.",
                        R"({"id":{"type":"string"},"page":{"type":"integer","minimum":2}})", R"(["id","page"])", true);
}

bool calls(const Call& call, std::string_view tool) {
  return call.request.method == "tools/call" && call.request.params.string("name") == tool;
}

bool names_own_tool(const Call& call) {
  using namespace own_tool;
  return std::ranges::count(std::array{find, describe, call_read, call_any, read_more},
                            call.request.params.string("name")) > 0;
}

}  // namespace mcphub::gateway
