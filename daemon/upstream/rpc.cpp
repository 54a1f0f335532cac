#include "daemon/upstream/rpc.h"

#include "common/base/text.h"
#include "common/base/units.h"

namespace mcphub::upstream {
namespace {

/// Some servers give a number back as a string.
RequestId own_id(std::string_view value) {
  return json::as_integer(json::is_string(value) ? value.substr(1, value.size() - 2) : value).value_or(0);
}

}  // namespace

Task<Result<>> Rpc::open() {
  co_return co_await transport_->open({
      .on_message = [this](mcp::Message message) { receive(std::move(message)); },
      .on_failure = [this](RequestId id, Failure failure) { settle(id, std::unexpected(std::move(failure))); },
      .on_closed =
          [this](const Error& why) {
            fail_all(why);
            events_.on_closed(why);
          },
      .on_log = events_.on_log,
  });
}

Task<> Rpc::close(bool gently) {
  co_await transport_->close(gently);
  fail_all({ErrorCode::unavailable, "it was stopped"});
}

std::shared_ptr<Pending> Rpc::begin(const mcp::Request& request, mcp::Revision revision, bool ask_progress) {
  auto pending = std::make_shared<Pending>(++last_id_);
  const std::string id = std::to_string(pending->id);
  const json::Object meta{{"_meta", mcp::write_meta(request, revision, ask_progress ? id : "")}};
  auto sent =
      closed_ ? fail(*closed_)
              : transport_->send(
                    {mcp::write_message(mcp::Message::request, id, request.method, request.params, meta), pending->id});
  if (sent) {
    pending_.emplace(pending->id, pending);
  } else {
    pending->answer = std::unexpected(Failure{sent.error(), false});
  }
  return pending;
}

Task<Answer> Rpc::finish(std::shared_ptr<Pending> pending, Deadlines deadlines, std::stop_token stop) {
  while (!pending->answer) {
    const TimePoint quiet_limit = pending->last_progress + deadlines.without_progress;
    const TimePoint limit = pending->started + deadlines.in_all;
    if (stop.stop_requested()) {
      cancel(*pending, {ErrorCode::cancelled, "the call was cancelled"});
    } else if (Clock::now() >= quiet_limit) {
      cancel(*pending, {ErrorCode::failed,
                        "it timed out, with no reply or progress for " + format_duration(deadlines.without_progress)});
    } else if (Clock::now() >= limit) {
      cancel(*pending, {ErrorCode::failed, "it timed out at its max-time of " + format_duration(deadlines.in_all)});
    } else {
      co_await pending->changed.wait(std::min(quiet_limit, limit), stop);
    }
  }
  co_return std::move(*pending->answer);
}

void Rpc::cancel(Pending& pending, Error why) {
  if (!pending_.contains(pending.id)) return;
  const auto withdrawal = transport_->withdraw(pending.id);
  if (withdrawal == Transport::Withdrawal::needs_notice) {
    tell({.method = "notifications/cancelled",
          .body = {{"requestId", std::to_string(pending.id)}, {"reason", json::quote(why.message)}}});
  }
  settle(pending.id, std::unexpected(Failure{std::move(why), withdrawal != Transport::Withdrawal::unsent}));
}

void Rpc::tell(const mcp::Message& message) {
  if (!closed_) std::ignore = transport_->send({mcp::write_message(message)});
}

void Rpc::receive(mcp::Message message) {
  last_heard_ = Clock::now();
  if (message.kind == mcp::Message::error && message.id.empty()) {
    events_.on_log("hub", "an error that names no request: " + excerpt(message.body.string("message")));
  } else if (message.kind == mcp::Message::result || message.kind == mcp::Message::error) {
    const RequestId id = own_id(message.id);
    settle(id, mcp::read_reply(std::move(message)));
  } else if (message.method != "notifications/progress") {
    events_.on_message(std::move(message));
  } else if (auto found = pending_.find(own_id(message.body.get(mcp::meta::progress_token))); found != pending_.end()) {
    auto pending = found->second;
    pending->last_progress = last_heard_;
    if (pending->on_progress) pending->on_progress(std::move(message));
  }
}

void Rpc::settle(RequestId id, Answer answer) {
  auto entry = pending_.extract(id);
  if (entry.empty()) return;
  entry.mapped()->answer = std::move(answer);
  entry.mapped()->changed.notify();
}

void Rpc::fail_all(const Error& why) {
  if (!closed_) closed_ = why;
  while (!pending_.empty()) settle(pending_.begin()->first, std::unexpected(Failure{why}));
}

}  // namespace mcphub::upstream
