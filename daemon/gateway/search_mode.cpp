#include "daemon/gateway/search_mode.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_edit.h"
#include "daemon/gateway/own_tools.h"

namespace mcphub::gateway {
namespace {

constexpr int64_t usual_found = 8;
constexpr int64_t most_found = 25;
constexpr size_t most_named = 200;
constexpr size_t most_summary = 240;
constexpr size_t most_signature = 400;

/// The arguments that a wrapper holds, or why it holds no call. Some models can only write them as a string.
std::expected<std::string, std::string> wrapped_arguments(const Call& call) {
  const json::Object wrapper(call.arguments());
  if (!json::is_string(wrapper.get("name"))) return std::unexpected("name must be a tool's name");
  for (const auto& member : wrapper.members()) {
    if (member.key != "name" && member.key != "arguments")
      return std::unexpected(fmt::format("'{}' belongs inside arguments", excerpt(member.key)));
  }
  const std::string_view given = wrapper.get("arguments");
  if (json::is_object(given)) return std::string(given);
  if (given.empty() || given == "null" || given == R"("")") return "{}";
  const std::string text(trim(wrapper.string("arguments")));
  // They will stand two levels down in the request.
  if (!json::is_object(text) || json::check(text, {call.snapshot->settings.max_depth - 2, true}))
    return std::unexpected("arguments must be a JSON object");
  return json::compact(text);
}

std::string type_of(std::string_view schema) {
  if (const std::string_view choices = json::get(schema, "enum"); !choices.empty() && choices.size() < 100)
    return fmt::format("{}", fmt::join(json::elements(choices), "|"));
  std::string type = json::as_string(json::get(schema, "type")).value_or("any");
  if (type == "array") return json::as_string(json::get_at(schema, {"items", "type"})).value_or("any") + "[]";
  return type;
}

/// Enough for a model to call most tools without asking for their schemas. What is required comes first.
std::string signature_of(std::string_view schema) {
  std::set<std::string_view> required;
  for (const std::string_view name : json::elements(json::get(schema, "required"))) required.insert(name);
  auto arguments = json::members(json::get(schema, "properties"));
  std::ranges::sort(arguments, {}, [&](const auto& argument) {
    return std::pair(!required.contains(argument.quoted_key), argument.value.begin());
  });
  std::string text;
  for (const auto& [key, argument] : arguments) {
    if (text.size() > most_signature) return text + ", ...";
    text += fmt::format("{}{}{}: {}", text.empty() ? "" : ", ", excerpt(*json::as_string(key), 64),
                        required.contains(key) ? "" : "?", excerpt(type_of(argument), 100));
  }
  return text;
}

std::string summary_of(const Route& route) {
  const json::Object definition(route.item->definition);
  const std::string description(trim(definition.string("description")));
  // The label of a suspect description is never cut.
  const size_t most =
      most_summary + (route.item->suspicion.empty() ? 0 : std::min(description.find("\n\n"), description.size()));
  return json::Object{
      {"name", json::quote(route.item->public_name)},
      {"risk", json::quote(name_of(route.server->risk_of(*route.item)))},
      {"description",
       json::quote(description.size() <= most ? description : fmt::format("{}...", start_of(description, most)))},
      {"arguments", json::quote(signature_of(definition.get("inputSchema")))}}
      .text();
}

Verdict structured(const json::Object& data) {
  const std::string text = data.text();
  return {Outcome::ok, {.body = {{"content", json::array({text_block(text)})}, {"structuredContent", text}}}};
}

Task<Verdict> find_tools(const Call& call, Finder& finder) {
  const json::Object arguments(call.arguments());
  const std::string query = arguments.string("query");
  const std::string server = arguments.string("server");
  if (trim(query).empty() && server.empty()) co_return refusal(call, "query must say what the tool is to do.");
  if (query.size() > Finder::max_request)
    co_return refusal(call,
                      fmt::format("the query is over the limit of {} bytes. Use a few words.", Finder::max_request));
  if (!server.empty() && call.view().server(server) == nullptr)
    co_return refusal(call, fmt::format("there is no server named '{}'. Leave server out.", excerpt(server)));
  const bool only_lists = trim(query).empty();
  const size_t most = std::clamp<int64_t>(
      json::as_integer(arguments.get("limit")).value_or(only_lists ? most_found : usual_found), 1, most_found);
  const std::vector<Route> routes = co_await finder.find(call, query, server, only_lists ? most_named : most);
  std::vector<std::string> summaries;
  std::vector<std::string> others;
  for (const Route& route : routes) {
    if (summaries.size() < most) {
      summaries.push_back(summary_of(route));
    } else {
      others.push_back(json::quote(route.item->public_name));
    }
  }
  co_return structured({{"tools", json::array(summaries)},
                        {"others", others.empty() ? "" : json::array(others)},
                        {"hint", routes.empty() ? R"("Nothing fits. Try other words, or an empty query with a server.")"
                                 : routes.size() == most_named ? R"("There may be more. Search with words.")"
                                                               : ""}});
}

Verdict describe_tool(const Call& call, Claims& claims) {
  const View view = call.view();
  const std::string name = json::Object(call.arguments()).string("name");
  const auto route = view.find(Kind::tool, name);
  if (!route || !view.shows(*route)) return no_such_wrapped_tool(call, name);
  json::Object definition(route->item->definition);
  if (view.hides_output_schema(*route)) definition.take("outputSchema");
  claims.publish(*route->server, definition);
  const std::string_view instructions = start_of(route->server->directory->instructions, 8U << 10U);
  return structured({{"tool", definition.text()},
                     {"risk", json::quote(name_of(route->server->risk_of(*route->item)))},
                     {"decision", json::quote(View::decide(*route->server, view.attempt(*route)).effect_name())},
                     {"instructions", instructions.empty() ? "" : json::quote(instructions)}});
}

}  // namespace

void unwrap(Call& call) {
  const bool only_reads = calls(call, own_tool::call_read);
  if ((!only_reads && !calls(call, own_tool::call_any)) || call.wrapper != Call::Wrapper::none ||
      !call.view().may_search())
    return;
  auto arguments = wrapped_arguments(call);
  if (!arguments) return;
  call.wrapper = only_reads ? Call::Wrapper::read_only : Call::Wrapper::any;
  call.request.params.set("name", std::string(json::get(call.arguments(), "name")));
  call.request.params.set("arguments", std::move(*arguments));
}

bool is_for_search(const Call& call) {
  const bool holds_none =
      call.wrapper == Call::Wrapper::none && (calls(call, own_tool::call_any) || calls(call, own_tool::call_read));
  return (holds_none || calls(call, own_tool::find) || calls(call, own_tool::describe)) && call.view().may_search();
}

Task<Verdict> answer_search(const Call& call, Finder& finder, Claims& claims) {
  if (calls(call, own_tool::find)) co_return co_await find_tools(call, finder);
  if (calls(call, own_tool::describe)) co_return describe_tool(call, claims);
  co_return refusal(call, wrapped_arguments(call).error() + R"(. Write {"name": TOOL, "arguments": {...}}.)");
}

std::optional<Verdict> check_wrapper(const Call& call) {
  const mcp::Risk risk = call.attempt().risk;
  if (call.wrapper != Call::Wrapper::read_only || risk == mcp::Risk::read) return std::nullopt;
  return refusal(call, fmt::format("the risk class of {} is {}, and not read. Use {}.", call.subject(), name_of(risk),
                                   own_tool::call_any));
}

Verdict no_such_wrapped_tool(const Call& call, std::string_view name) {
  return ended_by_hub(
      call, Outcome::refused,
      fmt::format("Unknown tool: {}. Use {} to get a tool's exact name.", excerpt(name), own_tool::find));
}

}  // namespace mcphub::gateway
