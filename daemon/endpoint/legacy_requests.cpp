#include "daemon/endpoint/legacy_requests.h"

#include <fmt/format.h>

namespace mcphub::endpoint {
namespace {

constexpr size_t max_subscribed_uri = 2048;

mcp::Reply in_legacy_terms(mcp::Reply reply, std::string_view method) {
  const int64_t code = reply.error_code();
  if (code == mcp::code::header_mismatch || code == mcp::code::missing_capability ||
      code == mcp::code::unsupported_version)
    reply.body.set("code", std::to_string(mcp::code::internal_error));
  if (method.starts_with("resources/") && code == mcp::code::invalid_params &&
      json::is_string(json::get(reply.body.get("data"), "uri")))
    reply.body.set("code", std::to_string(mcp::code::resource_not_found));
  return reply;
}

Task<> restore(gateway::Gateway& gateway, gateway::Call call, Session& session) {
  gateway::Verdict verdict = co_await gateway.serve(call);
  const std::string uri = call.request.params.string("uri");
  if (!verdict.subscription || std::ranges::count(session.record.subscriptions(), uri) == 0) co_return;
  session.subscriptions[uri] = std::move(verdict.subscription);
  session.mailbox.post({.method = "notifications/resources/updated", .body = {{"uri", json::quote(uri)}}});
}

}  // namespace

Task<std::optional<mcp::Reply>> LegacyRequests::answer(const Visit& visit, Session& session, mcp::Request request,
                                                       std::stop_token stop) {
  const std::string method = request.method;
  if (method == "ping") co_return mcp::Reply();
  if (method == "logging/setLevel") co_return co_await set_level(session, request);
  if (method == "resources/unsubscribe") co_return co_await unsubscribe(session, request);
  if (method == "tasks/update") co_return mcp::Reply::error(mcp::code::method_not_found, "Method not found: " + method);

  gateway::Verdict verdict{};
  if (method == "resources/subscribe") {
    verdict = co_await subscribe(visit, session, std::move(request), stop);
  } else {
    LegacyCall call({gateway_, snapshots_, sessions_.stopping()}, visit, session, std::move(request), stop);
    verdict = co_await call.run();
  }
  if (verdict.outcome == gateway::Outcome::cancelled) co_return std::nullopt;
  co_return in_legacy_terms(std::move(verdict.reply), method);
}

Task<mcp::Reply> LegacyRequests::set_level(Session& session, const mcp::Request& request) {
  const std::string level = request.params.string("level");
  if (!mcp::find_log_level(level))
    co_return mcp::Reply::error(mcp::code::invalid_params, "Invalid params: level must be a log level");
  session.record.set_log_level(level);
  co_return co_await save(session);
}

Task<gateway::Verdict> LegacyRequests::subscribe(const Visit& visit, Session& session, mcp::Request request,
                                                 std::stop_token stop) {
  const std::string uri = request.params.string("uri");
  if (session.subscriptions.contains(uri)) co_return gateway::Verdict{gateway::Outcome::ok};
  gateway::Call call = make_session_call(visit, session, std::move(request), std::move(stop));
  gateway::Verdict verdict = co_await gateway_.serve(call);
  if (verdict.outcome != gateway::Outcome::ok) co_return verdict;

  if (std::ranges::count(session.record.subscriptions(), uri) == 0) {
    if (std::cmp_greater_equal(session.record.subscriptions_size(), max_subscriptions) ||
        uri.size() > max_subscribed_uri) {
      co_return gateway::protocol_error(
          mcp::code::invalid_params, fmt::format("A session may subscribe to {} resources, with URIs of up to {} bytes",
                                                 max_subscriptions, max_subscribed_uri));
    }
    session.record.add_subscriptions(uri);
  }
  session.subscriptions[uri] = std::move(verdict.subscription);
  co_return gateway::Verdict{gateway::Outcome::ok, co_await save(session)};
}

Task<mcp::Reply> LegacyRequests::unsubscribe(Session& session, const mcp::Request& request) {
  const std::string uri = request.params.string("uri");
  session.subscriptions.erase(uri);
  auto& stored = *session.record.mutable_subscriptions();
  stored.erase(std::remove(stored.begin(), stored.end(), uri), stored.end());
  co_return co_await save(session);
}

Task<mcp::Reply> LegacyRequests::save(const Session& session) {
  auto saved = co_await sessions_.save(session);
  co_return saved ? mcp::Reply() : mcp::Reply::error(mcp::code::internal_error, saved.error().text());
}

Task<> LegacyRequests::restore_subscriptions(const Visit& visit, Session& session, std::stop_token stop) {
  std::vector<Task<>> attempts;
  for (const std::string& uri : session.record.subscriptions()) {
    if (session.subscriptions.contains(uri)) continue;
    gateway::Call call = make_session_call(
        visit, session, {.method = "resources/subscribe", .params = {{"uri", json::quote(uri)}}}, stop);
    attempts.push_back(restore(gateway_, std::move(call), session));
  }
  return run_all(std::move(attempts));
}

}  // namespace mcphub::endpoint
