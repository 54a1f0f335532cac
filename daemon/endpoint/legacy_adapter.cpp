#include "daemon/endpoint/legacy_adapter.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "daemon/gateway/view.h"

namespace mcphub::endpoint {
namespace {

constexpr size_t max_self_description = 16U << 10U;

std::string capabilities_for(const gateway::View& view, mcp::Revision revision) {
  json::Object capabilities = view.capabilities();
  if (revision < mcp::Revision::v2025_11_25) capabilities.take("tasks");
  json::Object extensions(capabilities.get("extensions"));
  extensions.take(mcp::extension::tasks);
  capabilities.set("extensions", extensions.empty() ? "" : extensions.text());
  return capabilities.text();
}

void take_notice(Session& session, mcp::Message message) {
  if (message.kind != mcp::Message::notification) {
    if (auto question = session.awaited.extract(message.id)) question.mapped()(std::move(message));
  } else if (message.method == "notifications/roots/list_changed") {
    ++session.roots_version;
  } else if (message.method == "notifications/cancelled") {
    auto [first, last] = session.calls.equal_range(std::string(message.body.get("requestId")));
    for (auto call = first; call != last; ++call) call->second.request_stop();
  }
}

/// For a POST that has nothing to be told: it held no request, or its requests were cancelled.
void finish_silently(const Visit& visit, bool had_requests) {
  if (had_requests && visit.accepts_stream()) return visit.exchange.open_stream();
  visit.exchange.respond(202, {}, {});
}

}  // namespace

Task<> LegacyAdapter::post(Visit& visit, mcp::Message message) {
  const bool is_request = message.kind == mcp::Message::request;
  if (is_request && message.method == "initialize") co_return co_await initialize(visit, std::move(message));
  auto session = co_await require_session(visit, is_request ? message.id : "");
  if (!session) co_return;
  std::vector<std::string> responses;
  co_await handle(visit, *session, std::move(message), responses);
  if (responses.empty()) co_return finish_silently(visit, is_request);
  visit.reply(std::move(responses[0]));
}

Task<> LegacyAdapter::post_batch(Visit& visit, std::vector<mcp::Message> messages) {
  auto session = co_await require_session(visit);
  if (!session) co_return;
  if (session->revision != mcp::Revision::v2025_03_26)
    co_return reject(visit.exchange, 400, "Invalid request: only MCP 2025-03-26 has batches");
  const bool had_requests = std::ranges::count(messages, mcp::Message::request, &mcp::Message::kind) > 0;
  std::vector<std::string> responses;
  std::vector<Task<>> tasks;
  tasks.reserve(messages.size());
  for (mcp::Message& message : messages) tasks.push_back(handle(visit, *session, std::move(message), responses));
  co_await run_all(std::move(tasks));
  if (responses.empty()) co_return finish_silently(visit, had_requests);
  if (!visit.exchange.is_streaming()) responses = {json::array(responses)};
  for (std::string& response : responses) visit.reply(std::move(response));
}

Task<> LegacyAdapter::initialize(Visit& visit, mcp::Message message) {
  const std::string_view capabilities = message.body.get("capabilities");
  const std::string_view client_info = message.body.get("clientInfo");
  if (!json::is_string(message.body.get("protocolVersion")) || capabilities.size() > max_self_description) {
    co_return reject(
        visit.exchange, 400,
        mcp::Reply::error(mcp::code::invalid_params,
                          "Invalid params: initialize needs a protocolVersion, and at most 16KB of capabilities"),
        message.id);
  }
  const auto revision = std::min(
      mcp::find_revision(message.body.string("protocolVersion")).value_or(mcp::newest_legacy), mcp::newest_legacy);
  store::v1::Session record;
  record.set_revision(std::string(mcp::name_of(revision)));
  record.set_scope(visit.scope);
  record.set_profile(visit.caller.profile);
  record.set_capabilities(std::string(json::is_object(capabilities) ? capabilities : "{}"));
  if (json::is_object(client_info) && client_info.size() <= max_self_description)
    record.set_client_info(std::string(client_info));
  auto id = co_await sessions_.create(visit.caller, std::move(record));
  if (!id)
    co_return reject(visit.exchange, 503, mcp::Reply::error(mcp::code::internal_error, id.error().text()), message.id);
  const gateway::View view = visit.view();
  const json::Object result{{"protocolVersion", json::quote(mcp::name_of(revision))},
                            {"capabilities", capabilities_for(view, revision)},
                            {"serverInfo", mcp::hub_info()},
                            {"instructions", view.instructions()}};
  visit.reply(mcp::write_message(mcp::Message::result, message.id, {}, result), 200, {{"Mcp-Session-Id", *id}});
}

Task<std::shared_ptr<Session>> LegacyAdapter::require_session(Visit& visit, std::string_view id) {
  const auto version = visit.header("mcp-protocol-version");
  const auto header = visit.header("mcp-session-id");
  if (version && !mcp::find_revision(*version)) {
    reject(visit.exchange, 400,
           fmt::format("Bad request: the MCP-Protocol-Version '{}' is not one of {}", excerpt(*version),
                       fmt::join(mcp::revision_names, ", ")),
           id);
  } else if (!header) {
    reject(visit.exchange, 400, "Bad request: Mcp-Session-Id is missing. Send initialize first.", id);
  } else if (auto session = co_await sessions_.find(visit.caller, std::string(*header)); !session) {
    reject(visit.exchange, 503, mcp::Reply::error(mcp::code::internal_error, session.error().text()), id);
  } else if (!*session || (*session)->record.scope() != visit.scope ||
             (*session)->record.profile() != visit.caller.profile) {
    reject(visit.exchange, 404, "Session not found. Send initialize to start a new one.", id);
  } else {
    visit.session = (*session)->key;
    co_return *session;
  }
  co_return nullptr;
}

Task<> LegacyAdapter::handle(Visit& visit, Session& session, mcp::Message message,
                             std::vector<std::string>& responses) {
  if (message.kind != mcp::Message::request) co_return take_notice(session, std::move(message));
  const std::string id = message.id;
  auto request = mcp::read_request(std::move(message));
  if (!request) co_return responses.push_back(mcp::write_reply(request.error(), id, session.revision));

  // Only a cancellation stops it. In this era a dropped connection is none.
  auto entry = session.calls.emplace(id, std::stop_source());
  Finally forget([&] { session.calls.erase(entry); });
  if (auto reply = co_await requests_.answer(visit, session, std::move(*request), entry->second.get_token()))
    responses.push_back(mcp::write_reply(std::move(*reply), id, session.revision));
}

Task<> LegacyAdapter::open_stream(Visit& visit) {
  auto session = co_await require_session(visit);
  if (!session) co_return;
  if (!visit.accepts_stream())
    co_return reject(visit.exchange, 406, "Not acceptable: a GET must accept text/event-stream");
  // The newest stream takes over, since a host that opens another has most likely lost the first.
  std::exchange(session->stream_stop, {}).request_stop();
  session->stream = &visit.exchange;
  Finally forget([&] {
    if (session->stream == &visit.exchange) session->stream = nullptr;
  });
  const json::Object offered = visit.view().capabilities();
  const Interest interest{offered.has("tools"), offered.has("prompts"), offered.has("resources")};
  const std::stop_token stop = session->stream_stop.get_token();
  std::vector<Task<>> work;
  work.push_back(requests_.restore_subscriptions(visit, *session, stop));
  work.push_back(announcer_.announce(visit, interest, session->known, session->mailbox, stop));
  visit.snapshot.reset();
  co_await run_all(std::move(work));
}

Task<> LegacyAdapter::end_session(Visit& visit) {
  auto session = co_await require_session(visit);
  if (!session) co_return;
  auto ended = co_await sessions_.end(session);
  if (!ended) co_return reject(visit.exchange, 503, mcp::Reply::error(mcp::code::internal_error, ended.error().text()));
  visit.exchange.respond(200, {}, {});
}

}  // namespace mcphub::endpoint
