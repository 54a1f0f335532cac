#include "common/mcp/call.h"

#include <fmt/format.h>
#include "common/mcp/downgrade.h"
#include "common/mcp/json_edit.h"

namespace mcphub::mcp {

std::expected<Request, Reply> read_request(Message message) {
  auto refuse = [](std::string_view key, std::string_view kind) {
    return std::unexpected(Reply::error(code::invalid_params, fmt::format("Invalid params: {} must be {}", key, kind)));
  };
  Request request{.method = std::move(message.method), .params = std::move(message.body)};
  const std::string all = request.params.take("_meta");
  if (!all.empty() && all != "null" && !json::is_object(all)) return refuse("_meta", "an object");
  request.meta = json::Object(all);
  request.meta.take(meta::protocol_version);
  // It would name a task by the server's own id, which may be another user's.
  request.meta.take(meta::related_task);
  request.client_info = request.meta.take(meta::client_info);
  if (auto capabilities = request.meta.take(meta::client_capabilities); !capabilities.empty()) {
    if (!json::is_object(capabilities)) return refuse(meta::client_capabilities, "an object");
    request.capabilities = std::move(capabilities);
  }
  if (auto level = request.meta.take(meta::log_level); !level.empty()) {
    request.log_level = find_log_level(json::as_string(level).value_or(""));
    if (!request.log_level) return refuse(meta::log_level, "a log level");
  }
  if (auto token = request.meta.take(meta::progress_token); !token.empty() && token != "null") {
    if (!json::is_string(token) && !json::is_number(token)) return refuse(meta::progress_token, "a string or a number");
    request.progress_token = std::move(token);
  }
  return request;
}

std::string write_meta(const Request& request, Revision revision, std::string_view progress_token) {
  json::Object own{{meta::progress_token, progress_token}};
  if (revision == modern) {
    own.set(meta::protocol_version, json::quote(name_of(revision)));
    own.set(meta::client_capabilities, request.capabilities);
    own.set(meta::client_info, hub_info());
    if (request.log_level) own.set(meta::log_level, json::quote(name_of(*request.log_level)));
  }
  std::string text;
  if (!own.empty() || !request.meta.empty()) request.meta.append_to(text, own);
  return text;
}

Reply read_reply(Message response) {
  if (response.kind == Message::error) {
    json::edit(response.body, {"data"},
               json::of_object([](json::Object& data) { return !data.take(meta::outcome).empty(); }));
    return {Reply::failed, std::move(response.body)};
  }
  Reply reply{Reply::complete, std::move(response.body)};
  const std::string type = reply.body.string("resultType");
  if (type == "input_required") reply.kind = Reply::input_required;
  if (type == "input_required" || type == "complete" || type.empty()) reply.body.take("resultType");
  // These two are the hub's to say.
  if (json::Object rest(reply.body.get("_meta")); !(rest.take(meta::server_info) + rest.take(meta::outcome)).empty()) {
    reply.body.set("_meta", rest.empty() ? "" : rest.text());
  }
  return reply;
}

std::string write_reply(Reply reply, std::string_view id, Revision revision) {
  if (reply.kind == Reply::failed) return write_message(Message::error, id, {}, reply.body);
  if (revision == modern) {
    if (!reply.body.has("resultType")) {
      reply.body.set("resultType", reply.kind == Reply::complete ? R"("complete")" : R"("input_required")");
    }
    if (!reply.portable) json::edit(reply.body, {"tools", "*"}, json::of_object(withdraw_task_offer));
    json::Object all(reply.body.get("_meta"));
    all.set(meta::server_info, hub_info());
    reply.body.set("_meta", all.text());
  } else {
    reply.body.take("ttlMs");
    reply.body.take("cacheScope");
    if (!reply.portable) downgrade_result(reply.body, revision);
  }
  return write_message(Message::result, id, {}, reply.body);
}

}  // namespace mcphub::mcp
