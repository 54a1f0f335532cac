#include "daemon/upstream/connection.h"

#include "common/mcp/json_edit.h"

namespace mcphub::upstream {
namespace {

/// The filter of `subscriptions/listen` for each list whose changes the server announces.
json::Object list_changes(std::string_view capabilities) {
  json::Object filter;
  for (const std::string list : {"tools", "prompts", "resources"}) {
    if (json::get_at(capabilities, {list, "listChanged"}) == "true") filter.set(list + "ListChanged", "true");
  }
  return filter;
}

}  // namespace

Task<Result<>> Connection::open(Opening opening) {
  auto greeting = co_await attempt(transports_.front(), opening);
  // Some legacy servers exit on any request that comes before `initialize`.
  if (!greeting && !opening.expect_legacy && rpc_->closed()) {
    opening.expect_legacy = true;
    greeting = co_await attempt(transports_.front(), opening);
  }
  opening.expect_legacy = true;
  for (size_t next = 1; next < transports_.size() && !greeting && greeting.error().code == ErrorCode::failed; ++next) {
    auto other = co_await attempt(transports_[next], opening);
    if (other || other.error().code == ErrorCode::needs_login || other.error().code == ErrorCode::unauthenticated ||
        other.error().code == ErrorCode::denied)
      greeting = std::move(other);
  }
  if (!greeting && greeting.error().cause.empty()) greeting.error().cause = rpc_->last_words();
  if (!greeting) co_return fail(greeting.error());
  greeting_ = std::move(*greeting);
  calls_.emplace(*rpc_, greeting_.revision, opening.offer_roots, events_.on_unattributed);
  watch_.emplace(*rpc_, greeting_.revision);

  // A legacy server has one level for all hosts. Each call then gets what its own host asked for.
  if (greeting_.revision != mcp::modern && offers("logging")) {
    auto pending = rpc_->begin({.method = "logging/setLevel", .params = {{"level", R"("debug")"}}}, greeting_.revision);
    std::ignore = co_await rpc_->finish(pending, {1s, 1s}, opening.stop);
  }
  if (rpc_->closed()) co_return fail(*rpc_->closed());
  open_ = true;
  if (const json::Object filter = list_changes(greeting_.capabilities);
      greeting_.revision == mcp::modern && !filter.empty())
    spawn(listen(shared_from_this(), filter.text()));
  co_return Result<>();
}

Task<Result<Greeting>> Connection::attempt(const TransportFactory& make_transport, const Opening& opening) {
  if (rpc_) co_await rpc_->close(false);
  rpc_ = std::make_unique<Rpc>(
      make_transport(),
      Rpc::Events{.on_message = [this](mcp::Message message, RequestId origin) { receive(std::move(message), origin); },
                  .on_closed =
                      [this](const Error& why) {
                        if (watch_) watch_->wake();
                        if (open_) events_.on_closed(why);
                      },
                  .on_log = events_.on_log});
  if (auto opened = co_await rpc_->open(opening.deadline, opening.stop); !opened) co_return fail(opened.error());
  co_return co_await shake_hands(*rpc_, opening);
}

Task<> Connection::close(bool gently) {
  open_ = false;
  if (rpc_) co_await rpc_->close(gently);
  if (watch_) watch_->wake();
}

Task<Answer> Connection::call(const mcp::Request& request, const mcp::Channel& channel, Deadlines deadlines) {
  // The hub's own requests must not attract what is meant for a host.
  if (request.user.empty())
    co_return co_await rpc_->finish(rpc_->begin(request, greeting_.revision), deadlines, channel.stop);
  Answer answer = co_await calls_->call(request, channel, deadlines);
  // The headers came from a definition that the server no longer has.
  if (answer && answer->error_code() == mcp::code::header_mismatch && is_open()) events_.on_list_changed();
  co_return answer;
}

Task<Answer> Connection::follow(const mcp::Request& request, const mcp::Channel& channel, const Follower& follower,
                                Duration timeout) {
  calls_->note_caller(request, channel);
  return watch_->follow(follower, timeout);
}

Task<Result<>> Connection::probe(Duration timeout) {
  auto pending =
      rpc_->begin({.method = greeting_.revision == mcp::modern ? "server/discover" : "ping"}, greeting_.revision);
  const Answer answer = co_await rpc_->finish(pending, {timeout, timeout});
  co_return answer ? Result<>() : fail(answer.error().error);
}

void Connection::receive(mcp::Message message, RequestId origin) {
  const bool is_request = message.kind == mcp::Message::request;
  if (is_request && message.method == "ping") return rpc_->tell({.kind = mcp::Message::result, .id = message.id});
  if (!calls_) {
    if (is_request) refuse(*rpc_, message.id, mcp::code::invalid_request, "The handshake is not over");
  } else if (message.method == "notifications/resources/updated") {
    watch_->updated(message.body.string("uri"));
  } else if (is_request || message.method == "notifications/message" || message.method == "notifications/cancelled" ||
             message.method == "notifications/elicitation/complete") {
    calls_->receive(std::move(message), origin);
  } else {
    note_change(message.method);
  }
}

void Connection::note_change(std::string_view method) const {
  if (method == "notifications/resources/list_changed") events_.on_resources_changed();
  // The acknowledgement counts too, for a change that came just before it.
  if (method.ends_with("/list_changed") || method == "notifications/subscriptions/acknowledged")
    events_.on_list_changed();
}

Task<> Connection::listen(std::shared_ptr<Connection> self, std::string filter) {
  for (Duration pause = 1s; self->is_open(); pause = std::min<Duration>(2 * pause, 30s)) {
    auto pending =
        self->rpc_->begin({.method = "subscriptions/listen", .params = {{"notifications", filter}}}, mcp::modern);
    pending->on_notification = [&](const mcp::Message& message) { self->note_change(message.method); };
    while (!pending->answer) co_await pending->changed.wait();
    if (!self->is_open() || (*pending->answer && (*pending->answer)->kind == mcp::Reply::failed)) break;
    if (Clock::now() - pending->started > 5s) pause = 1s;
    co_await sleep_for(pause);
  }
}

}  // namespace mcphub::upstream
