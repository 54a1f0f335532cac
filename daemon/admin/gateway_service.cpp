#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_edit.h"
#include "daemon/admin/arguments.h"
#include "daemon/admin/method.h"
#include "daemon/admin/server_status.h"
#include "daemon/gateway/view.h"
#include "daemon/store/servers.h"
#include "mcphub/v1/gateway.pb.h"

namespace mcphub::admin {
namespace {

std::string text_of(std::string_view definition, std::string_view key) {
  return json::as_string(json::get(definition, key)).value_or("");
}

Result<std::vector<gateway::Route>> find_items(const Context& context, gateway::Kind kind, const std::string& server) {
  const gateway::Snapshot& snapshot = *context.hub.snapshots.current();
  if (!knows_server(context, server)) return fail(store::no_such_server(server));
  return gateway::View(snapshot, context.caller, {}, server).items(kind);
}

Task<Result<std::vector<gateway::Route>>> search_tools(Context& context, const v1::ListToolsRequest& request,
                                                       const gateway::Call& call) {
  constexpr size_t usual_limit = 10;
  if (!knows_server(context, request.server())) co_return fail(store::no_such_server(request.server()));
  if (request.all())
    co_return fail(ErrorCode::invalid,
                   "a search covers only the tools that you may see, and so does not go with --all");
  if (request.search().size() > gateway::Finder::max_request)
    co_return fail(ErrorCode::invalid,
                   fmt::format("the words are over the limit of {} bytes", gateway::Finder::max_request));
  co_return co_await context.hub.gateway.finder().find(call, request.search(), request.server(),
                                                       request.limit() == 0 ? usual_limit : request.limit());
}

Task<Result<>> list_tools(Context& context, const v1::ListToolsRequest& request, v1::ListToolsResponse& response) {
  context.caller.profile = request.profile();
  const gateway::Call call{.snapshot = context.hub.snapshots.current(), .caller = context.caller};
  const gateway::Snapshot& snapshot = *call.snapshot;
  if (!request.profile().empty() && !snapshot.profiles.contains(request.profile()))
    co_return fail(policy::no_such_profile(request.profile()));
  auto routes = request.search().empty() ? find_items(context, gateway::Kind::tool, request.server())
                                         : co_await search_tools(context, request, call);
  if (!routes) co_return fail(routes.error());
  if (request.all()) {
    if (!context.caller.admin) co_return fail(ErrorCode::denied, "only an admin may see the tools that are denied");
    routes->clear();
    for (const auto& [name, common] : snapshot.servers) {
      if (!request.server().empty() && name != request.server()) continue;
      const gateway::Server& server = common.for_user(context.caller.user);
      for (const gateway::Item& item : server.directory->tools.all) {
        if (call.view().is_in_profile({&server, &item})) routes->push_back({&server, &item});
      }
    }
  }
  const gateway::View view(snapshot, context.caller, {});
  for (const auto& [server, item] : *routes) {
    const policy::Decision decision = gateway::View::decide(*server, view.attempt({server, item}));
    v1::Tool& tool = *response.add_tools();
    tool.set_name(item->public_name);
    tool.set_server(server->name());
    tool.set_risk(std::string(name_of(server->risk_of(*item))));
    tool.set_decision(std::string(decision.effect_name()));
    tool.set_conditional(decision.conditional);
    tool.set_description(text_of(item->definition, "description"));
    tool.set_definition(item->definition);
  }
  co_return Result<>();
}

Task<Result<>> list_prompts(Context& context, const v1::ListPromptsRequest& request,
                            v1::ListPromptsResponse& response) {
  auto routes = find_items(context, gateway::Kind::prompt, request.server());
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

gateway::Call make_call(const Context& context, std::string method, json::Object params,
                        const v1::OwnApproval& approval = {}) {
  return {.snapshot = context.hub.snapshots.current(),
          .caller = context.caller,
          .request = {.method = std::move(method), .params = std::move(params)},
          .channel = {.stop = context.stop},
          .choice = approval.choice(),
          .at_terminal = approval.interactive(),
          .for_person = true};
}

bool may_approve_itself(const gateway::Call& call, const gateway::Verdict& verdict) {
  return verdict.outcome == gateway::Outcome::pending && call.decision &&
         call.decision->effect == policy::Decision::ask && call.decision->approvers.empty();
}

/// Whether the reply is the hub's question for an approval, which the response then has.
template <class Response>
bool passes_on_question(const mcp::Reply& reply, Response& response) {
  if (reply.kind != mcp::Reply::input_required) return false;
  const std::string_view params = json::get_at(reply.body.get("inputRequests"), {gateway::approval_key, "params"});
  response.mutable_question()->set_message(text_of(params, "message"));
  for (const std::string_view choice :
       json::elements(json::get_at(params, {"requestedSchema", "properties", "choice", "enum"})))
    response.mutable_question()->add_choices(*json::as_string(choice));
  return true;
}

/// Serves the call as a host that can answer no server's questions would.
Task<Result<gateway::Verdict>> serve_rounds(Context& context, gateway::Call& call) {
  constexpr int max_rounds = 256;
  gateway::Verdict verdict = co_await context.hub.gateway.serve(call);
  // What is left of `input_required` here is a server that only wants time.
  for (int round = 1; verdict.reply.kind == mcp::Reply::input_required; ++round) {
    if (!call.course.sent) co_return verdict;
    if (round == max_rounds) co_return fail(ErrorCode::failed, "the server keeps asking to be called again");
    co_await sleep_for(250ms, context.stop);
    call.request.params.set("requestState", verdict.reply.body.take("requestState"));
    verdict = co_await context.hub.gateway.serve(call);
  }
  co_return verdict;
}

/// The same, with a JSON-RPC error as a failure. `hint` is for a name that is not known.
Task<Result<gateway::Verdict>> serve(Context& context, gateway::Call& call, std::string hint) {
  auto served = co_await serve_rounds(context, call);
  if (!served || served->reply.kind != mcp::Reply::failed) co_return served;
  const gateway::Verdict& verdict = *served;
  const mcp::Reply& reply = verdict.reply;
  const std::string message = reply.body.string("message");
  const bool is_hubs = !json::get(reply.body.get("data"), mcp::meta::outcome).empty();
  if (verdict.outcome == gateway::Outcome::refused && !is_hubs)
    co_return fail(ErrorCode::not_found, message, {}, std::move(hint));
  if (reply.error_code() == mcp::code::missing_capability || !reply.missing_capabilities.empty())
    co_return fail(ErrorCode::failed, "the server asks for input, which only a host can give", message);
  if (is_hubs)
    co_return fail(ErrorCode::failed, message, {},
                   may_approve_itself(call, verdict) ? "to approve it yourself, add --yes" : "");
  co_return fail(ErrorCode::failed,
                 fmt::format("the server answered with the error {}{}", reply.error_code(),
                             call.shown_uri.empty() ? "" : " for " + excerpt(call.shown_uri)),
                 message);
}

template <class Request>
Result<gateway::Call> make_named_call(const Context& context, std::string method, const Request& request) {
  const auto arguments = checked_arguments(request.arguments(), context.hub.snapshots.current()->settings);
  if (!arguments) return fail(arguments.error());
  return make_call(context, std::move(method), {{"name", json::quote(request.name())}, {"arguments", *arguments}},
                   request.approval());
}

/// The same as `serve_rounds`, and writes down what a host would have sent and got.
Task<Result<gateway::Verdict>> serve_with_messages(Context& context, gateway::Call& call,
                                                   v1::CallToolResponse& response) {
  constexpr int most_notifications = 200;
  constexpr size_t most_bytes = 4U << 20U;
  constexpr const char* id = "1";
  mcp::Request& request = call.request;
  call.for_person = false;
  request.progress_token = id;
  request.log_level = mcp::LogLevel::debug;
  response.add_messages(mcp::write_message(mcp::Message::request, id, request.method, request.params,
                                           {{"_meta", mcp::write_meta(request, mcp::modern, id)}}));
  size_t bytes = 0;
  call.channel.notify = [&](const mcp::Message& notification) {
    if (response.messages_size() > most_notifications || bytes > most_bytes) return;
    response.add_messages(mcp::write_message(notification));
    bytes += response.messages().rbegin()->size();
  };
  auto verdict = co_await serve_rounds(context, call);
  call.channel.notify = nullptr;
  if (verdict) response.add_messages(mcp::write_reply(verdict->reply, id, mcp::modern));
  co_return verdict;
}

Task<Result<>> call_tool(Context& context, const v1::CallToolRequest& request, v1::CallToolResponse& response) {
  auto call = make_named_call(context, "tools/call", request);
  if (!call) co_return fail(call.error());
  auto verdict = co_await (request.with_messages() ? serve_with_messages(context, *call, response)
                                                   : serve(context, *call, "mcphub tools lists the tools"));
  if (!verdict) co_return fail(verdict.error());
  if (!passes_on_question(verdict->reply, response) && verdict->reply.kind == mcp::Reply::complete)
    response.set_result(verdict->reply.body.text());
  response.set_call(call->course.id);
  response.set_outcome(std::string(name_of(verdict->outcome)));
  response.set_may_approve(may_approve_itself(*call, *verdict));
  co_return Result<>();
}

Task<Result<>> get_prompt(Context& context, const v1::GetPromptRequest& request, v1::GetPromptResponse& response) {
  auto call = make_named_call(context, "prompts/get", request);
  auto verdict = call ? co_await serve(context, *call, "mcphub prompts lists the prompts") : fail(call.error());
  if (!verdict) co_return fail(verdict.error());
  if (!passes_on_question(verdict->reply, response)) response.set_result(verdict->reply.body.text());
  co_return Result<>();
}

Task<Result<>> read_resource(Context& context, const v1::ReadResourceRequest& request,
                             v1::ReadResourceResponse& response) {
  gateway::Call call = make_call(context, "resources/read", {{"uri", json::quote(request.uri())}}, request.approval());
  auto verdict = co_await serve(context, call, "mcphub resources lists the resources");
  if (!verdict) co_return fail(verdict.error());
  if (!passes_on_question(verdict->reply, response)) response.set_result(verdict->reply.body.text());
  co_return Result<>();
}

Task<Result<>> list_resources(Context& context, const v1::ListResourcesRequest& request,
                              v1::ListResourcesResponse& response) {
  constexpr int max_pages = 1000;
  if (!knows_server(context, request.server())) co_return fail(store::no_such_server(request.server()));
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
