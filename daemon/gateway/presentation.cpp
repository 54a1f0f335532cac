#include "daemon/gateway/presentation.h"

#include "common/mcp/json_edit.h"
#include "common/mcp/questions.h"
#include "common/mcp/uris.h"

namespace mcphub::gateway {
namespace {

void publish_uris(const Call& call, json::Object& body, Claims& claims) {
  const Server& server = *call.route.server;
  if (call.own_uri.empty()) return claims.publish(server, body);
  // What was asked for comes back under the name that it was asked for by.
  mcp::edit_uris(body, [&](const std::string& uri) {
    if (uri != call.own_uri) return claims.publish(server, uri);
    return uri == call.shown_uri ? std::nullopt : std::optional(call.shown_uri);
  });
}

}  // namespace

Verdict no_suggestions() {
  return {Outcome::ok, {.body = {{"completion", R"({"values":[]})"}}}};
}

std::optional<Verdict> complete_without_server(const Call& call) {
  const Directory& directory = *call.route.server->directory;
  // The first revision had completions, and no capability for them.
  if (call.request.method != "completion/complete" || directory.offers("completions") ||
      directory.revision == mcp::Revision::v2024_11_05) {
    return std::nullopt;
  }
  return no_suggestions();
}

void put_in_hosts_terms(const Call& call, Verdict& verdict, Claims& claims) {
  const std::string_view method = call.request.method;
  mcp::Reply& reply = verdict.reply;
  if (method == "completion/complete" && reply.error_code() == mcp::code::method_not_found) verdict = no_suggestions();
  if (method == "resources/read" && reply.kind == mcp::Reply::complete) {
    if (json::as_integer(reply.body.get("ttlMs")).value_or(-1) < 0) reply.body.set("ttlMs", "0");
    reply.body.set("cacheScope", R"("private")");
  }
  if (!call.scope.empty()) return;

  mcp::label_questions(reply, call.route.server->name());
  if (reply.kind == mcp::Reply::complete) publish_uris(call, reply.body, claims);
  if (reply.kind == mcp::Reply::failed && !call.shown_uri.empty())
    json::edit(reply.body, {"data", "uri"}, [&](std::string_view) { return json::quote(call.shown_uri); });
  if (method == "tasks/get") {
    json::edit(reply.body, {"result"}, json::of_object([&](json::Object& result) {
                 publish_uris(call, result, claims);
                 return true;
               }));
  }
}

}  // namespace mcphub::gateway
