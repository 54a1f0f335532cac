#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_check.h"
#include "daemon/admin/method.h"
#include "daemon/gateway/view.h"
#include "daemon/store/servers.h"
#include "mcphub/v1/gateway.pb.h"

namespace mcphub::admin {
namespace {

const char* claimed_risk(std::string_view definition) {
  const std::string_view annotations = json::get(definition, "annotations");
  if (json::get(annotations, "readOnlyHint") == "true") return "read";
  return json::get(annotations, "destructiveHint") == "true" ? "destructive" : "write";
}

Task<Result<>> list_tools(Context& context, const v1::ListToolsRequest& request, v1::ListToolsResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  if (!request.server().empty() && !snapshot->servers.contains(request.server()))
    co_return fail(store::no_such_server(request.server()));
  for (const gateway::Route& route : gateway::View(*snapshot).tools()) {
    if (!request.server().empty() && route.server->name() != request.server()) continue;
    v1::Tool& tool = *response.add_tools();
    tool.set_name(route.tool->public_name);
    tool.set_server(route.server->name());
    tool.set_risk(claimed_risk(route.tool->definition));
    tool.set_decision("allow");
    tool.set_description(json::as_string(json::get(route.tool->definition, "description")).value_or(""));
    tool.set_definition(route.tool->definition);
  }
  co_return Result<>();
}

/// Holds arguments to what a host's message is held to.
Result<> check_arguments(std::string_view arguments, const store::HubSettings& settings) {
  constexpr size_t envelope_depth = 2;
  if (arguments.size() > settings.max_message) {
    return fail(ErrorCode::invalid,
                "the arguments are over the limit of " + format_size(settings.max_message) + " (max-message)");
  }
  if (auto flaw = json::check(arguments, {settings.max_depth - envelope_depth, true})) {
    return fail(ErrorCode::invalid, "the arguments are not valid JSON", flaw->message,
                R"(write an object in single quotes: '{"key":"value"}')");
  }
  if (!json::is_object(arguments)) return fail(ErrorCode::invalid, "the arguments are not a JSON object");
  return {};
}

Task<Result<>> call_tool(Context& context, const v1::CallToolRequest& request, v1::CallToolResponse& response) {
  gateway::Call call{
      .snapshot = context.hub.snapshots.current(), .caller = context.caller, .channel = {.stop = context.stop}};
  const std::string_view arguments = trim(request.arguments()).empty() ? "{}" : trim(request.arguments());
  if (auto checked = check_arguments(arguments, call.snapshot->settings); !checked) co_return checked;
  call.request = {.method = "tools/call", .params = {{"name", json::quote(request.name())}, {"arguments", arguments}}};
  const gateway::Verdict verdict = co_await context.hub.gateway.serve(std::move(call));
  if (verdict.reply.kind == mcp::Reply::input_required) {
    co_return fail(ErrorCode::failed, "the tool asks for input, which only a host can give");
  }
  if (verdict.reply.kind == mcp::Reply::failed) {
    const std::string message = verdict.reply.body.string("message");
    if (verdict.outcome == gateway::Outcome::refused)
      co_return fail(ErrorCode::not_found, message, {}, "mcphub tools lists the tools");
    co_return fail(ErrorCode::failed, fmt::format("the server answered with the error {}", verdict.reply.error_code()),
                   message);
  }
  response.set_result(verdict.reply.body.text());
  response.set_outcome(std::string(name_of(verdict.outcome)));
  co_return Result<>();
}

}  // namespace

void add_gateway_service(Methods& methods) {
  methods.add(list_tools);
  methods.add(call_tool);
}

}  // namespace mcphub::admin
