#include "daemon/gateway/routing.h"

#include <fmt/format.h>
#include "common/base/text.h"
#include "daemon/gateway/search_mode.h"

namespace mcphub::gateway {
namespace {

Verdict malformed(std::string_view what) {
  return protocol_error(mcp::code::invalid_params, fmt::format("Invalid params: {}", what));
}

Verdict no_such_subject(const Call& call) {
  const mcp::Request& request = call.request;
  auto unknown = [](std::string_view noun, std::string_view name) {
    return protocol_error(mcp::code::invalid_params, fmt::format("Unknown {}: {}", noun, excerpt(name)));
  };
  if (!call.shown_uri.empty()) {
    return protocol_error(mcp::code::invalid_params, "Resource not found: " + excerpt(call.shown_uri),
                          json::Object{{"uri", json::quote(call.shown_uri)}}.text());
  }
  if (call.wrapper != Call::Wrapper::none) return no_such_wrapped_tool(call, request.params.string("name"));
  if (call.subject_key == "taskId") return unknown("task", request.params.string("taskId"));
  if (call.subject_key == "ref") return unknown("prompt", json::Object(request.params.get("ref")).string("name"));
  return unknown(request.method == "tools/call" ? "tool" : "prompt", request.params.string("name"));
}

/// These two find what `holder` names, and set `own_subject` to the server's word for it.
std::optional<Verdict> find_item(Call& call, Kind kind, const json::Object& holder) {
  if (!json::is_string(holder.get("name"))) return malformed("name must be a string");
  auto route = call.view().find(kind, holder.string("name"));
  if (!route) return no_such_subject(call);
  call.route = *route;
  call.own_subject = route->item->quoted_name;
  return std::nullopt;
}

std::optional<Verdict> find_resource(Call& call, const Claims& claims, const json::Object& holder) {
  call.shown_uri = holder.string("uri");
  if (call.shown_uri.empty()) return malformed("uri must be a string");
  auto [server, uri] = claims.locate(call.view(), call.shown_uri);
  if (server == nullptr || !server->directory->has_resources) return no_such_subject(call);
  call.route = {server};
  call.own_subject = uri == call.shown_uri ? std::string(holder.get("uri")) : json::quote(uri);
  call.own_uri = std::move(uri);
  return std::nullopt;
}

std::optional<Verdict> find_reference(Call& call, const Claims& claims) {
  json::Object reference(call.request.params.get("ref"));
  const bool to_prompt = reference.string("type") == "ref/prompt";
  if (!to_prompt && reference.string("type") != "ref/resource")
    return malformed("ref must name a prompt or a resource");
  if (auto refusal = to_prompt ? find_item(call, Kind::prompt, reference) : find_resource(call, claims, reference))
    return refusal;
  reference.set(to_prompt ? "name" : "uri", call.own_subject);
  call.own_subject = reference.text();
  return std::nullopt;
}

}  // namespace

std::optional<Verdict> resolve(Call& call, const Claims& claims) {
  const mcp::Request& request = call.request;
  if (request.method == "tools/call" || request.method == "prompts/get") {
    call.subject_key = "name";
    return find_item(call, request.method == "tools/call" ? Kind::tool : Kind::prompt, request.params);
  }
  if (request.method == "resources/read" || request.method == "resources/subscribe") {
    call.subject_key = "uri";
    return find_resource(call, claims, request.params);
  }
  if (request.method == "completion/complete") {
    call.subject_key = "ref";
    return find_reference(call, claims);
  }
  return protocol_error(mcp::code::method_not_found, "Method not found: " + excerpt(request.method));
}

std::optional<Verdict> conceal(Call& call) {
  const View view = call.view();
  if (call.route.server == nullptr || !view.is_in_profile(call.route)) return no_such_subject(call);
  policy::Decision outlook = View::decide(*call.route.server, view.attempt(call.route, call.own_uri));
  if (outlook.effect != policy::Decision::deny) return std::nullopt;
  call.decision = std::move(outlook);
  return no_such_subject(call);
}

}  // namespace mcphub::gateway
