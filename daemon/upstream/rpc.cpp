#include "daemon/upstream/rpc.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/headers.h"

namespace mcphub::upstream {
namespace {

Error stopped() {
  return {ErrorCode::unavailable, "the hub stopped or restarted it"};
}

/// Some servers give a number back as a string.
RequestId own_id(std::string_view value) {
  return json::as_integer(json::is_string(value) ? value.substr(1, value.size() - 2) : value).value_or(0);
}

}  // namespace

Task<Result<>> Rpc::open(TimePoint deadline, std::stop_token stop) {
  Transport::Events events{
      .on_message = [this](mcp::Message message, RequestId origin) { receive(std::move(message), origin); },
      .on_failure = [this](RequestId id, Failure failure) { settle(id, std::unexpected(std::move(failure))); },
      .on_closed =
          [this](const Error& why) {
            fail_all(closing_ ? stopped() : why);
            events_.on_closed(why);
          },
      .on_log = events_.on_log,
  };
  co_return co_await transport_->open(std::move(events), deadline, std::move(stop));
}

Task<> Rpc::close(bool gently) {
  closing_ = true;
  co_await transport_->close(gently);
  fail_all(stopped());
}

std::shared_ptr<Pending> Rpc::begin(const mcp::Request& request, mcp::Revision revision, bool ask_progress) {
  auto pending = std::make_shared<Pending>(++last_id_);
  const std::string id = std::to_string(pending->id);
  const json::Object meta{{"_meta", mcp::write_meta(request, revision, ask_progress ? id : "")}};
  Outgoing outgoing{mcp::write_message(mcp::Message::request, id, request.method, request.params, meta), pending->id,
                    request.method, revision};
  if (revision == mcp::modern && is_http()) {
    outgoing.mirrored = request.mirrored;
    if (auto name = mcp::name_for_header(request.method, request.params))
      outgoing.mirrored.emplace_back("Mcp-Name", *name);
  }
  if (is_http()) outgoing.trace = mcp::TraceContext::of(request.meta);
  auto sent = closed_ ? fail(*closed_) : transport_->send(std::move(outgoing));
  if (sent) {
    pending_.emplace(pending->id, pending);
  } else {
    pending->answer = std::unexpected(Failure{sent.error(), false});
  }
  return pending;
}

Task<Answer> Rpc::finish(std::shared_ptr<Pending> pending, Deadlines deadlines, std::stop_token stop) {
  co_await wait(*pending, deadlines, std::move(stop), [] { return false; });
  co_return std::move(*pending->answer);
}

Task<> Rpc::wait(Pending& pending, Deadlines deadlines, std::stop_token stop, std::function<bool()> enough) {
  while (!pending.answer) {
    const TimePoint now = Clock::now();
    const TimePoint quiet_limit = pending.last_progress + deadlines.without_progress;
    const TimePoint limit = pending.started + deadlines.in_all;
    if (stop.stop_requested()) {
      cancel(pending, {ErrorCode::cancelled, "the call was cancelled"});
    } else if (now >= limit && limit < quiet_limit) {
      cancel(pending, {ErrorCode::failed, "it timed out at its max-time of " + format_duration(deadlines.in_all)});
    } else if (now >= quiet_limit && pending.is_excused && pending.is_excused()) {
      pending.last_progress = now;
    } else if (now >= quiet_limit) {
      cancel(pending, {ErrorCode::failed,
                       "it timed out, with no reply or progress for " + format_duration(deadlines.without_progress)});
    } else if (enough()) {
      break;
    } else {
      co_await pending.changed.wait(std::min(quiet_limit, limit), stop);
    }
  }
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
  if (!closed_) std::ignore = transport_->send({mcp::write_message(message), 0, message.method, revision_});
}

void Rpc::receive(mcp::Message message, RequestId origin) {
  last_heard_ = Clock::now();
  if (message.kind == mcp::Message::result || message.kind == mcp::Message::error) {
    const RequestId id = message.id.empty() ? origin : own_id(message.id);
    if (id == 0) events_.on_log("hub", "a response that names no request: " + excerpt(message.body.string("message")));
    return settle(id, mcp::read_reply(std::move(message)));
  }
  if (message.method == "notifications/progress") {
    auto pending = find(own_id(message.body.get(mcp::meta::progress_token)));
    if (pending) pending->last_progress = last_heard_;
    if (pending && pending->on_progress) pending->on_progress(std::move(message));
    return;
  }
  const bool cancels = message.method == "notifications/cancelled";
  const std::string_view subscription =
      cancels ? message.body.get("requestId") : json::get(message.body.get("_meta"), mcp::meta::subscription_id);
  auto listener = find(origin != 0 ? origin : own_id(subscription));
  if (!listener || !listener->on_notification || message.kind == mcp::Message::request)
    return events_.on_message(std::move(message), origin);
  cancels ? settle(listener->id, mcp::Reply()) : listener->on_notification(std::move(message));
}

std::shared_ptr<Pending> Rpc::find(RequestId id) const {
  auto found = pending_.find(id);
  return found == pending_.end() ? nullptr : found->second;
}

void Rpc::settle(RequestId id, Answer answer) {
  auto entry = pending_.extract(id);
  if (entry.empty()) return;
  entry.mapped()->answer = std::move(answer);
  entry.mapped()->changed.notify();
  if (entry.mapped()->on_answer) entry.mapped()->on_answer();
}

void Rpc::fail_all(const Error& why) {
  if (!closed_) closed_ = why;
  while (!pending_.empty()) settle(pending_.begin()->first, std::unexpected(Failure{why}));
}

}  // namespace mcphub::upstream
