#include "daemon/endpoint/legacy_call.h"

#include <fmt/format.h>
#include <cmath>
#include "common/base/crypto.h"
#include "common/mcp/downgrade.h"
#include "common/mcp/json_edit.h"

namespace mcphub::endpoint {
namespace {

/// A modern server could ask for ever, and a host may answer for roots without a person.
constexpr int max_rounds = 256;
/// Before a retry for a server that asks nothing and only wants time.
constexpr Duration idle_round_pause = 250ms;

/// What the host declared, less what its revision has no messages for.
std::string usable_capabilities(const Session& session) {
  json::Object declared(session.record.capabilities());
  json::edit(declared, {"extensions"},
             json::of_object([](json::Object& all) { return !all.take(mcp::extension::tasks).empty(); }));
  if (session.revision < mcp::Revision::v2025_11_25) {
    for (std::string_view name : {"elicitation", "sampling"})
      json::edit(declared, {name}, [](std::string_view) { return "{}"; });
  }
  if (session.revision < mcp::Revision::v2025_06_18) declared.take("elicitation");
  return declared.text();
}

}  // namespace

gateway::Call make_session_call(const Visit& visit, Session& session, mcp::Request request, std::stop_token stop) {
  request.capabilities = usable_capabilities(session);
  request.client_info = session.record.client_info();
  request.log_level = session.log_level();
  request.roots_version = session.roots_version;
  request.params.take("requestState");
  request.params.take("inputResponses");
  gateway::Call call = visit.make_call(std::move(request), std::move(stop));
  call.channel.notify_later = [weak = session.weak_from_this()](const mcp::Message& message) {
    auto open = weak.lock();
    if (!open) return;
    if (message.method != "notifications/message" ||
        mcp::find_log_level(message.body.string("level")) >= open->log_level())
      open->mailbox.post(message);
  };
  return call;
}

LegacyCall::LegacyCall(Parts parts, const Visit& visit, Session& session, mcp::Request request, std::stop_token stop)
    : parts_(std::move(parts)),
      visit_(visit),
      session_(session),
      call_(make_session_call(visit, session, std::move(request), std::move(stop))) {
  if (auto notify = std::move(call_.channel.notify)) {
    call_.channel.notify = [this, notify = std::move(notify)](mcp::Message message) {
      if (message.method == "notifications/progress") keep_rising(message.body);
      notify(message);
    };
  }
}

Task<gateway::Verdict> LegacyCall::run() {
  for (int rounds = 0;;) {
    gateway::Verdict verdict = co_await parts_.gateway.serve(call_);
    const mcp::Reply& reply = verdict.reply;
    if (reply.kind != mcp::Reply::input_required) co_return verdict;
    const Subscription in_flight = parts_.gateway.hold(call_.caller);
    auto ending = co_await gather_answers(reply);
    // Whatever was allowed before a wait for a person has to be allowed after it.
    const auto snapshot = parts_.snapshots.current();
    if (!ending && !snapshot->accounts.still_admits(call_.caller))
      ending = {gateway::Outcome::refused, "the token has ended"};
    if (!ending && !reply.open_call && ++rounds == max_rounds)
      ending = {gateway::Outcome::error, "the server keeps asking"};
    if (ending && reply.open_call) reply.open_call->abandon();
    if (ending) co_return co_await parts_.gateway.give_up(call_, ending->outcome, ending->why);
    call_.snapshot = snapshot;
    call_.request.params.set("inputResponses", answers_.empty() ? "" : std::exchange(answers_, {}).text());
    call_.request.params.set("requestState", std::string(reply.body.get("requestState")));
    call_.request.input_errors = std::exchange(errors_, {});
    round_is_new_ = !reply.open_call;
  }
}

Task<std::optional<LegacyCall::Ending>> LegacyCall::gather_answers(const mcp::Reply& reply) {
  const json::Object questions(reply.body.get("inputRequests"));
  withdraw_except(questions);
  for (const auto& question : questions.members()) {
    // An answer may have come while the last round was served.
    if (!asked_.contains(question.key) && !answers_.has(question.key) && !errors_.has(question.key))
      ask(question.key, question.value);
  }
  if (questions.empty()) co_await sleep_for(idle_round_pause, call_.channel.stop);

  const std::stop_token news = reply.open_call ? reply.open_call->news : std::stop_token();
  auto wake = [this] { answered_.notify(); };
  const std::stop_callback on_news(news, wake);
  const std::stop_callback on_closing(parts_.closing, wake);
  // A server that has the call open can use each answer at once. Any other needs them together.
  auto is_enough = [&] {
    return asked_.empty() || !errors_.empty() || news.stop_requested() || (reply.open_call && !answers_.empty());
  };
  const TimePoint deadline = Clock::now() + reply.answer_within;
  while (!is_enough() && !parts_.closing.stop_requested() && co_await answered_.wait(deadline, call_.channel.stop)) {
  }

  using enum gateway::Outcome;
  if (call_.channel.stop.stop_requested()) co_return Ending{cancelled, ""};
  // The server's side of the call expires at the same moment, and may be the first to tell.
  const bool in_time = Clock::now() + 20ms < deadline;
  if (is_enough() && in_time) co_return std::nullopt;
  co_return Ending{unknown,
                   in_time ? "the hub is shutting down" : "its question was not answered within the input-timeout"};
}

void LegacyCall::ask(const std::string& key, std::string_view question) {
  mcp::Message request{.kind = mcp::Message::request,
                       .id = json::quote("mcphub-" + hex(random_bytes(12))),
                       .method = json::Object(question).string("method"),
                       .body = json::Object(json::get(question, "params"))};
  mcp::downgrade_question(request.method, request.body, session_.revision);
  asked_[key] = request.id;
  session_.awaited[request.id] = [this, key](const mcp::Message& response) {
    (response.kind == mcp::Message::result ? answers_ : errors_).set(key, response.body.text());
    asked_.erase(key);
    answered_.notify();
  };
  tell(request);
}

void LegacyCall::withdraw_except(const json::Object& questions) {
  std::erase_if(asked_, [&](const auto& entry) {
    if (questions.has(entry.first)) return false;
    session_.awaited.erase(entry.second);
    tell({.method = "notifications/cancelled", .body = {{"requestId", entry.second}}});
    return true;
  });
}

void LegacyCall::tell(const mcp::Message& message) const {
  if (visit_.accepts_stream() && !visit_.exchange.disconnected().stop_requested())
    return visit_.exchange.send_event(mcp::write_message(message));
  session_.mailbox.post(message);
}

/// To a modern server each round is a request of its own, whose progress may begin anew.
void LegacyCall::keep_rising(json::Object& progress) {
  const auto value = json::as_number(progress.get("progress"));
  if (!value) return;
  if (std::exchange(round_is_new_, false) && last_progress_)
    progress_offset_ = *value > *last_progress_ ? 0 : *last_progress_ - *value + 1;
  last_progress_ = *value + progress_offset_;
  if (progress_offset_ == 0 || !std::isfinite(*last_progress_)) return;
  progress.set("progress", fmt::to_string(*last_progress_));
  if (auto total = json::as_number(progress.get("total")); total && std::isfinite(*total + progress_offset_))
    progress.set("total", fmt::to_string(*total + progress_offset_));
}

}  // namespace mcphub::endpoint
