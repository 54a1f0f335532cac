#include "daemon/upstream/connection.h"

#include "common/base/listeners.h"

namespace mcphub::upstream {

Task<Result<>> Connection::open(Opening opening) {
  auto greeting = co_await attempt(opening);
  // Some legacy servers exit on any request that comes before `initialize`.
  if (!greeting && !opening.expect_legacy && rpc_->closed()) {
    co_await rpc_->close(false);
    opening.expect_legacy = true;
    greeting = co_await attempt(opening);
  }
  if (!greeting) co_return fail(greeting.error());
  if (rpc_->closed()) co_return fail(*rpc_->closed());
  greeting_ = std::move(*greeting);
  open_ = true;
  if (greeting_.revision == mcp::modern &&
      json::get(json::get(greeting_.capabilities, "tools"), "listChanged") == "true") {
    spawn(listen(shared_from_this()));
  }
  co_return Result<>();
}

Task<Result<Greeting>> Connection::attempt(const Opening& opening) {
  rpc_ = std::make_unique<Rpc>(make_transport_(),
                               Rpc::Events{.on_message = [this](const mcp::Message& message) { receive(message); },
                                           .on_closed =
                                               [this](const Error& why) {
                                                 if (open_) events_.on_closed(why);
                                               },
                                           .on_log = events_.on_log});
  if (auto opened = co_await rpc_->open(); !opened) co_return fail(opened.error());
  co_return co_await shake_hands(*rpc_, opening);
}

Task<> Connection::close(bool gently) {
  open_ = false;
  if (rpc_) co_await rpc_->close(gently);
}

Task<Answer> Connection::call(const mcp::Request& request, const mcp::Channel& channel, Deadlines deadlines) {
  // Progress is asked for even if the host wants none: it is what lets a long call outlive the timeout.
  auto pending = rpc_->begin(request, greeting_.revision, request.method == "tools/call");
  if (channel.notify && !request.progress_token.empty()) {
    pending->on_progress = [&](mcp::Message progress) {
      progress.body.set(mcp::meta::progress_token, request.progress_token);
      channel.notify(progress);
    };
  }
  co_return co_await rpc_->finish(pending, deadlines, channel.stop);
}

Task<bool> Connection::probe(Duration timeout) {
  auto pending =
      rpc_->begin({.method = greeting_.revision == mcp::modern ? "server/discover" : "ping"}, greeting_.revision);
  co_return (co_await rpc_->finish(pending, {timeout, timeout})).has_value();
}

void Connection::receive(const mcp::Message& message) {
  if (message.kind == mcp::Message::notification) {
    // The acknowledgement counts too, for a change that came just before it.
    if (message.method == "notifications/tools/list_changed" ||
        message.method == "notifications/subscriptions/acknowledged") {
      events_.on_list_changed();
    }
  } else if (message.method == "ping") {
    rpc_->tell({.kind = mcp::Message::result, .id = message.id});
  } else {
    rpc_->tell({.kind = mcp::Message::error,
                .id = message.id,
                .body = mcp::error_body(mcp::code::method_not_found, "Method not found")});
  }
}

Task<> Connection::listen(std::shared_ptr<Connection> self) {
  while (self->is_open()) {
    auto pending = self->rpc_->begin(
        {.method = "subscriptions/listen", .params = {{"notifications", R"({"toolsListChanged":true})"}}}, mcp::modern);
    while (!pending->answer) co_await pending->changed.wait();
    if (!self->is_open() || (*pending->answer && (*pending->answer)->kind == mcp::Reply::failed)) break;
    co_await sleep_for(1s);
  }
}

}  // namespace mcphub::upstream
