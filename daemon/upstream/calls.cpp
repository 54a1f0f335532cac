#include "daemon/upstream/calls.h"

#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/listeners.h"
#include "common/mcp/questions.h"

namespace mcphub::upstream {
namespace {

/// Questions that arrive within this time of the first go to the host together.
constexpr Duration gathering = 10ms;
/// A server may work on new roots after it has answered the next request.
constexpr Duration roots_settling = 50ms;
constexpr size_t max_parked = 1024;
constexpr size_t max_roots_questions = 8;

bool asks_for_roots(const OpenCall::Question& question) {
  return json::get(question.text, "method") == R"("roots/list")";
}

/// A modern server has no way to learn that the host refused its question, so the call ends with that refusal.
mcp::Reply refusal_by_host(const mcp::Request& request) {
  const json::Object error(request.input_errors.members().front().value);
  return mcp::Reply::error(mcp::code::internal_error,
                           "The host did not answer the server's question: " + error.string("message"));
}

}  // namespace

void Calls::note_caller(const mcp::Request& request, const mcp::Channel& channel) {
  if (request.user.empty()) return;
  if (first_user_.empty()) first_user_ = request.user;
  has_several_users_ = has_several_users_ || request.user != first_user_;
  if (channel.notify_later) notify_last_caller_ = channel.notify_later;
}

Task<Answer> Calls::call(const mcp::Request& request, const mcp::Channel& channel, Deadlines deadlines) {
  if (revision_ == mcp::modern && !request.input_errors.empty()) co_return refusal_by_host(request);
  note_caller(request, channel);
  const bool resumes = revision_ != mcp::modern && request.params.has("requestState");
  auto parked = parked_.extract(resumes ? request.params.string("requestState") : "");
  if (resumes && !parked)
    co_return std::unexpected(Failure{{ErrorCode::failed, "the call ended while it waited for the answer"}});
  const Call call = resumes ? parked.mapped() : *open_.insert(std::make_shared<OpenCall>(request.method)).first;
  call->expiry.cancel();
  call->attach(request, channel, ++turns_);
  Finally detach([&] { call->detach(); });

  if (resumes) {
    for (const Call& other : open_) {
      if (call->may_ask_for(*other)) other->pending->last_progress = Clock::now();
    }
  }
  call->answer(rpc_, request);
  if (!call->pending && resumes && !call->has_questions()) {
    co_await let_server_catch_up(channel.stop);
    co_await sleep_for(roots_settling, channel.stop);
  } else if (!resumes && roots_offered_ && revision_ != mcp::modern && call->takes_questions()) {
    co_await offer_roots(*call, request, channel.stop);
  }
  if (!call->pending && call->has_questions()) co_return park(call, deadlines);
  if (!call->pending) begin(*call, request);

  while (!call->pending->answer) {
    co_await rpc_.wait(*call->pending, deadlines, channel.stop, [&] { return call->has_questions(); });
    if (call->is_running()) co_await sleep_for(gathering, channel.stop);
    if (call->is_running() && call->has_questions() && !channel.stop.stop_requested()) co_return park(call, deadlines);
  }
  // Its result waits, rather than take from under a person's hands a form that another call needs.
  if (*call->pending->answer && !channel.stop.stop_requested() && asks_for_another(*call))
    co_return park(call, deadlines);
  retire(call);
  Answer answer = std::move(*call->pending->answer);
  if (answer && answer->is_error()) answer->missing_capabilities = call->missing_capabilities;
  if (answer && answer->kind == mcp::Reply::input_required && revision_ != mcp::modern)
    answer = mcp::Reply::error(mcp::code::internal_error, "The server gave a result that its revision does not have");
  co_return answer;
}

void Calls::begin(OpenCall& call, const mcp::Request& request) {
  const std::string_view of_other_era = revision_ == mcp::modern ? "task" : "inputResponses";
  std::optional<mcp::Request> trimmed;
  if (request.params.has(of_other_era) || (revision_ != mcp::modern && request.params.has("requestState"))) {
    trimmed.emplace(request).params.take(of_other_era);
    if (revision_ != mcp::modern) trimmed->params.take("requestState");
  }
  // A tool is asked for progress even if the host wants none: it is what lets a long call outlive the timeout.
  call.pending = rpc_.begin(trimmed ? *trimmed : request, revision_,
                            request.method == "tools/call" || !request.progress_token.empty());
  call.pending->on_progress = [&call](mcp::Message progress) { call.relay(std::move(progress)); };
  call.pending->on_answer = [&call] { call.announce(); };
  call.pending->is_excused = [this, &call] {
    return std::ranges::any_of(open_, [&](const Call& other) { return other->may_ask_for(call); });
  };
}

Task<> Calls::offer_roots(OpenCall& call, const mcp::Request& request, std::stop_token stop) {
  if (roots_version_ != request.roots_version) {
    if (std::exchange(roots_version_, request.roots_version)) rpc_.tell({.method = "notifications/roots/list_changed"});
    co_await let_server_catch_up(stop);
    co_await sleep_for(roots_settling, stop);
  }
  for (auto& question : std::exchange(roots_questions_, {})) call.ask(rpc_, std::move(question));
}

Task<> Calls::let_server_catch_up(std::stop_token stop) {
  std::ignore = co_await rpc_.finish(rpc_.begin({.method = "ping"}, revision_), {1s, 1s}, std::move(stop));
}

mcp::Reply Calls::park(const Call& call, Deadlines deadlines) {
  if (parked_.size() >= max_parked)
    abandon(std::ranges::min_element(parked_, {}, [](const auto& entry) { return entry.second->rank(); })->first);
  const std::string state = hex(random_bytes(16));
  parked_.emplace(state, call);
  // Only this object keeps a parked call, so it lives as long as the call does.
  auto give_up = [this, state, weak = std::weak_ptr(call)] {
    if (!weak.expired()) abandon(state);
  };
  const TimePoint began = call->pending ? call->pending->started : Clock::now();
  call->expiry.set(std::min(Clock::now() + deadlines.for_input, began + deadlines.in_all), give_up);
  mcp::Reply reply = call->input_required(state);
  reply.open_call->abandon = give_up;
  return reply;
}

void Calls::abandon(const std::string& state) {
  auto entry = parked_.extract(state);
  if (!entry) return;
  const Call& call = entry.mapped();
  if (call->pending) rpc_.cancel(*call->pending, {ErrorCode::cancelled, "the host did not answer"});
  retire(call);
  call->announce();
}

void Calls::retire(const Call& call) {
  const bool hands_over = asks_for_another(*call);
  open_.erase(call);
  for (auto& question : call->take_questions()) {
    if ((hands_over && question.is_guessed) || asks_for_roots(question)) {
      place(std::move(question), 0);
    } else {
      refuse(rpc_, question.id, mcp::code::internal_error, "The call ended before the host answered");
    }
  }
  for (const auto& [state, other] : parked_) {
    if (other->pending && other->pending->answer && !asks_for_another(*other)) other->announce();
  }
}

bool Calls::asks_for_another(const OpenCall& call) const {
  return call.has_questions() &&
         std::ranges::any_of(open_, [&](const Call& other) { return call.may_ask_for(*other); });
}

OpenCall* Calls::find_addressee(RequestId origin, std::string_view question) const {
  OpenCall* likeliest = nullptr;
  for (const Call& call : open_) {
    if (!call->is_running() || (!question.empty() && !call->takes_questions())) continue;
    if (call->pending->id == origin) return call.get();
    if (likeliest == nullptr || call->rank(question) > likeliest->rank(question)) likeliest = call.get();
  }
  if (!has_several_users_) return likeliest;
  on_unattributed_();
  return nullptr;
}

void Calls::receive(mcp::Message message, RequestId origin) {
  if (message.kind == mcp::Message::request) return take_question(message, origin);
  if (message.method == "notifications/cancelled") {
    const std::string_view id = message.body.get("requestId");
    std::erase_if(roots_questions_, [&](const auto& question) { return question.id == id; });
    for (const Call& call : open_) call->withdraw(id);
  } else if (OpenCall* call = find_addressee(origin, {})) {
    call->relay(std::move(message));
  } else if (!has_several_users_ && notify_last_caller_) {
    notify_last_caller_(message);
  }
}

void Calls::take_question(const mcp::Message& message, RequestId origin) {
  OpenCall::Question question{message.id, json::Object{{"method", json::quote(message.method)},
                                                       {"params", message.body.empty() ? "" : message.body.text()}}
                                              .text()};
  if (!mcp::is_question(message.method) || revision_ == mcp::modern || (asks_for_roots(question) && !roots_offered_))
    return refuse(rpc_, message.id, mcp::code::method_not_found, "Method not found");
  place(std::move(question), origin);
}

void Calls::place(OpenCall::Question question, RequestId origin) {
  if (OpenCall* call = find_addressee(origin, question.text)) {
    question.is_guessed = call->pending->id != origin;
    call->ask(rpc_, std::move(question));
  } else if (asks_for_roots(question) && roots_questions_.size() < max_roots_questions) {
    roots_questions_.push_back(std::move(question));
  } else {
    refuse(rpc_, question.id, mcp::code::internal_error,
           has_several_users_ ? "This instance serves several users, so the hub cannot tell whom to ask"
                              : "No call is open whose host could be asked");
  }
}

}  // namespace mcphub::upstream
