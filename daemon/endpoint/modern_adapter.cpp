#include "daemon/endpoint/modern_adapter.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/mcp/headers.h"
#include "daemon/gateway/view.h"

namespace mcphub::endpoint {
namespace {

std::string supported_versions() {
  return json::array({json::quote(mcp::name_of(mcp::modern))});
}

std::optional<mcp::Reply> check_header(const Visit& visit, std::string_view name, std::string_view expected,
                                       bool may_be_encoded) {
  auto value = visit.header(to_lower(name));
  if (value && (may_be_encoded ? mcp::decode_header_value(*value) == expected : *value == expected))
    return std::nullopt;
  return mcp::Reply::error(mcp::code::header_mismatch,
                           value ? fmt::format("Header mismatch: {} is '{}', but the body has '{}'", name,
                                               excerpt(*value), excerpt(expected))
                                 : fmt::format("Header mismatch: {} is missing", name));
}

/// What the revision demands of every request.
std::optional<mcp::Reply> check_envelope(const Visit& visit, const mcp::Message& message) {
  auto missing = [](std::string_view key) {
    return mcp::Reply::error(mcp::code::invalid_params, fmt::format("Invalid params: _meta lacks {}", key));
  };
  const std::string_view meta = message.body.get("_meta");
  const auto version = json::as_string(json::get(meta, mcp::meta::protocol_version));
  if (!version) return missing(mcp::meta::protocol_version);
  if (auto mismatch = check_header(visit, "MCP-Protocol-Version", *version, false)) return mismatch;
  if (*version != mcp::name_of(mcp::modern)) {
    return mcp::Reply::error(
        mcp::code::unsupported_version, "Unsupported protocol version",
        json::Object{{"supported", supported_versions()}, {"requested", json::quote(*version)}}.text());
  }
  if (json::get(meta, mcp::meta::client_capabilities).empty()) return missing(mcp::meta::client_capabilities);
  if (auto mismatch = check_header(visit, "Mcp-Method", message.method, false)) return mismatch;
  if (auto name = mcp::name_for_header(message.method, message.body))
    return check_header(visit, "Mcp-Name", *name, true);
  return std::nullopt;
}

int status_of(const mcp::Reply& reply) {
  switch (reply.error_code()) {
    case mcp::code::method_not_found: return 404;
    case mcp::code::header_mismatch:
    case mcp::code::missing_capability:
    case mcp::code::unsupported_version: return 400;
    default: return 200;
  }
}

mcp::Reply discover() {
  mcp::Reply reply = gateway::listing("supportedVersions", supported_versions());
  reply.body.set("capabilities", gateway::View::capabilities());
  return reply;
}

}  // namespace

Task<> ModernAdapter::post(Visit& visit, mcp::Message message) {
  if (message.kind == mcp::Message::notification) co_return visit.exchange.respond(202, {}, {});
  if (message.kind != mcp::Message::request)
    co_return reject(visit.exchange, 400, "Invalid request: a 2026-07-28 host sends no responses");
  const std::string id = message.id;
  if (auto fault = check_envelope(visit, message)) co_return reject(visit.exchange, 400, *fault, id);
  auto request = mcp::read_request(std::move(message));
  if (!request) co_return reject(visit.exchange, 400, request.error(), id);
  if (request->method == "subscriptions/listen") co_return co_await listen(visit, id, std::move(*request));

  mcp::Reply reply;
  if (request->method == "server/discover") {
    reply = discover();
  } else {
    reply = (co_await gateway_.serve(visit.make_call(std::move(*request), visit.exchange.disconnected()))).reply;
  }
  const int status = status_of(reply);
  visit.reply(mcp::write_reply(std::move(reply), id, mcp::modern), status);
}

Task<> ModernAdapter::listen(Visit& visit, std::string id, mcp::Request request) {
  const std::string_view filter = request.params.get("notifications");
  if (!json::is_object(filter)) {
    co_return reject(visit.exchange, 400,
                     mcp::Reply::error(mcp::code::invalid_params, "Invalid params: notifications must be an object"),
                     id);
  }
  const Interest interest{.tools = json::get(filter, "toolsListChanged") == "true",
                          .params = {{"_meta", json::Object{{mcp::meta::subscription_id, id}}.text()}}};
  const json::Object granted{{"toolsListChanged", interest.tools ? "true" : ""}};
  visit.exchange.send_event(mcp::write_message(mcp::Message::notification, {},
                                               "notifications/subscriptions/acknowledged", interest.params,
                                               {{"notifications", granted.text()}}));
  // A stream may stay for days, and should not keep an old configuration in memory.
  Known known = Known::of(*std::exchange(visit.snapshot, nullptr));
  co_await announcer_.announce(visit, interest, known, {});
  visit.reply(mcp::write_reply({mcp::Reply::complete, interest.params}, id, mcp::modern));
}

}  // namespace mcphub::endpoint
