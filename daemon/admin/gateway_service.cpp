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

std::string text_of(std::string_view definition, std::string_view key) {
  return json::as_string(json::get(definition, key)).value_or("");
}

Result<std::vector<gateway::Route>> find_items(const gateway::Snapshot& snapshot, gateway::Kind kind,
                                               const std::string& server) {
  if (!server.empty() && !snapshot.servers.contains(server)) return fail(store::no_such_server(server));
  auto routes = gateway::View(snapshot, {}).items(kind);
  std::erase_if(routes, [&](const gateway::Route& route) { return !server.empty() && route.server->name() != server; });
  return routes;
}

Task<Result<>> list_tools(Context& context, const v1::ListToolsRequest& request, v1::ListToolsResponse& response) {
  auto routes = find_items(*context.hub.snapshots.current(), gateway::Kind::tool, request.server());
  if (!routes) co_return fail(routes.error());
  for (const auto& [server, item] : *routes) {
    v1::Tool& tool = *response.add_tools();
    tool.set_name(item->public_name);
    tool.set_server(server->name());
    tool.set_risk(claimed_risk(item->definition));
    tool.set_decision("allow");
    tool.set_description(text_of(item->definition, "description"));
    tool.set_definition(item->definition);
  }
  co_return Result<>();
}

Task<Result<>> list_prompts(Context& context, const v1::ListPromptsRequest& request,
                            v1::ListPromptsResponse& response) {
  auto routes = find_items(*context.hub.snapshots.current(), gateway::Kind::prompt, request.server());
  if (!routes) co_return fail(routes.error());
  for (const auto& [server, item] : *routes) {
    v1::Prompt& prompt = *response.add_prompts();
    prompt.set_name(item->public_name);
    prompt.set_server(server->name());
    prompt.set_description(text_of(item->definition, "description"));
    prompt.set_definition(item->definition);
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

gateway::Call make_call(const Context& context, std::string method, json::Object params) {
  return {.snapshot = context.hub.snapshots.current(),
          .caller = context.caller,
          .request = {.method = std::move(method), .params = std::move(params)},
          .channel = {.stop = context.stop}};
}

/// Serves the call as a host that can answer no questions would. `hint` is for a name that is not known.
Task<Result<gateway::Verdict>> serve(Context& context, gateway::Call& call, std::string hint) {
  constexpr int max_rounds = 256;
  gateway::Verdict verdict = co_await context.hub.gateway.serve(call);
  // What is left of `input_required` here is a server that only wants time.
  for (int round = 1; verdict.reply.kind == mcp::Reply::input_required; ++round) {
    if (round == max_rounds) co_return fail(ErrorCode::failed, "the server keeps asking to be called again");
    co_await sleep_for(250ms, context.stop);
    call.request.params.set("requestState", verdict.reply.body.take("requestState"));
    verdict = co_await context.hub.gateway.serve(call);
  }
  const mcp::Reply& reply = verdict.reply;
  if (reply.kind == mcp::Reply::complete) co_return verdict;
  const std::string message = reply.body.string("message");
  if (verdict.outcome == gateway::Outcome::refused) co_return fail(ErrorCode::not_found, message, {}, std::move(hint));
  if (reply.error_code() == mcp::code::missing_capability || !reply.missing_capabilities.empty())
    co_return fail(ErrorCode::failed, "the server asks for input, which only a host can give", message);
  if (!json::get(reply.body.get("data"), mcp::meta::outcome).empty()) co_return fail(ErrorCode::failed, message);
  co_return fail(ErrorCode::failed,
                 fmt::format("the server answered with the error {}{}", reply.error_code(),
                             call.shown_uri.empty() ? "" : " for " + excerpt(call.shown_uri)),
                 message);
}

Task<Result<gateway::Verdict>> serve_named(Context& context, std::string method, std::string_view name,
                                           std::string_view given, std::string hint) {
  const std::string_view arguments = trim(given).empty() ? "{}" : trim(given);
  if (auto checked = check_arguments(arguments, context.hub.snapshots.current()->settings); !checked)
    co_return fail(checked.error());
  gateway::Call call = make_call(context, std::move(method), {{"name", json::quote(name)}, {"arguments", arguments}});
  co_return co_await serve(context, call, std::move(hint));
}

Task<Result<>> call_tool(Context& context, const v1::CallToolRequest& request, v1::CallToolResponse& response) {
  auto verdict =
      co_await serve_named(context, "tools/call", request.name(), request.arguments(), "mcphub tools lists the tools");
  if (!verdict) co_return fail(verdict.error());
  response.set_result(verdict->reply.body.text());
  response.set_outcome(std::string(name_of(verdict->outcome)));
  co_return Result<>();
}

Task<Result<>> get_prompt(Context& context, const v1::GetPromptRequest& request, v1::GetPromptResponse& response) {
  auto verdict = co_await serve_named(context, "prompts/get", request.name(), request.arguments(),
                                      "mcphub prompts lists the prompts");
  if (!verdict) co_return fail(verdict.error());
  response.set_result(verdict->reply.body.text());
  co_return Result<>();
}

Task<Result<>> read_resource(Context& context, const v1::ReadResourceRequest& request,
                             v1::ReadResourceResponse& response) {
  gateway::Call call = make_call(context, "resources/read", {{"uri", json::quote(request.uri())}});
  auto verdict = co_await serve(context, call, "mcphub resources lists the resources");
  if (!verdict) co_return fail(verdict.error());
  response.set_result(verdict->reply.body.text());
  co_return Result<>();
}

Task<Result<>> list_resources(Context& context, const v1::ListResourcesRequest& request,
                              v1::ListResourcesResponse& response) {
  constexpr int max_pages = 1000;
  if (!request.server().empty() && !context.hub.snapshots.current()->servers.contains(request.server()))
    co_return fail(store::no_such_server(request.server()));
  size_t bytes = 0;
  for (const bool templates : {false, true}) {
    gateway::Call call = make_call(context, templates ? "resources/templates/list" : "resources/list", {});
    call.only_server = request.server();
    for (int pages = 0; pages == 0 || call.request.params.has("cursor"); ++pages) {
      if (pages == max_pages || bytes > call.snapshot->settings.max_message)
        co_return fail(ErrorCode::failed, "the list of resources is too long", {}, "name one server");
      auto page = co_await serve(context, call, {});
      if (!page) co_return fail(page.error());
      for (std::string_view definition :
           json::elements(page->reply.body.get(templates ? "resourceTemplates" : "resources"))) {
        v1::Resource& resource = *response.add_resources();
        resource.set_uri(text_of(definition, templates ? "uriTemplate" : "uri"));
        resource.set_is_template(templates);
        resource.set_name(text_of(definition, "name"));
        resource.set_mime_type(text_of(definition, "mimeType"));
        resource.set_definition(std::string(definition));
        bytes += definition.size();
      }
      call.request.params.set("cursor", page->reply.body.take("nextCursor"));
    }
  }
  co_return Result<>();
}

}  // namespace

void add_gateway_service(Methods& methods) {
  methods.add(list_tools);
  methods.add(call_tool);
  methods.add(list_resources);
  methods.add(read_resource);
  methods.add(list_prompts);
  methods.add(get_prompt);
}

}  // namespace mcphub::admin
