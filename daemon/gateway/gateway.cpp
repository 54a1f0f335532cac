#include "daemon/gateway/gateway.h"

#include <fmt/format.h>
#include <deque>
#include "common/base/crypto.h"
#include "common/base/log.h"
#include "daemon/gateway/delivery.h"
#include "daemon/gateway/guards.h"
#include "daemon/gateway/lists.h"
#include "daemon/gateway/masking.h"
#include "daemon/gateway/own_tools.h"
#include "daemon/gateway/presentation.h"
#include "daemon/gateway/recording.h"
#include "daemon/gateway/routing.h"
#include "daemon/gateway/screening.h"
#include "daemon/gateway/search_mode.h"
#include "daemon/gateway/waiting_calls.h"

namespace mcphub::gateway {
namespace {

constexpr size_t tasks_a_page = 50;

/// Lists, and methods that the hub does not know, leave no record.
bool is_audited(const Call& call) {
  const std::string_view method = call.request.method;
  return call.is_a_use() || method == "resources/subscribe" || method == "completion/complete" ||
         Tasks::is_about_one(method);
}

bool only_reads(const Call& call) {
  if (call.task_session) return call.request.method == "tasks/get" || call.request.method == "tasks/result";
  return call.attempt().risk == mcp::Risk::read;
}

Verdict given_up(const Call& call, Outcome outcome, std::string_view why) {
  if (outcome == Outcome::cancelled) return ended_by_hub(call, outcome, "The call was cancelled.");
  if (!call.course.sent) return refusal(call, fmt::format("it was not approved, because {}.", why));
  return ended_by_hub(
      call, outcome == Outcome::refused ? Outcome::unknown : outcome,
      fmt::format("The call was given up, because {}. What the server did before it asked is unknown.", why));
}

std::string new_call_id() {
  constexpr size_t size = 12;
  // Asking for random bytes costs far more than the bytes do.
  static std::string unused;
  if (unused.empty()) unused = hex(random_bytes(128 * size));
  std::string id = unused.substr(unused.size() - size);
  unused.resize(unused.size() - size);
  return id;
}

void begin_round(Call& call) {
  call.round = {};
  if (!call.snapshot || call.snapshot->settings.otlp_endpoint.empty()) return;
  auto& span = call.round.span = mcp::TraceContext::of(call.request.meta);
  if (!span) span = {.trace_id = hex(random_bytes(16))};
  if (span->is_sampled()) {
    call.round.parent_span = std::exchange(span->span_id, hex(random_bytes(8)));
  } else {
    span.reset();
  }
}

/// Notes the ground, if the phase has ended the call.
std::optional<Verdict> on(Ground ground, Call& call, std::optional<Verdict> verdict) {
  if (verdict) call.round.ground = ground;
  return verdict;
}

Task<> keep_if_found(Task<Verdict> lookup, std::string& task) {
  if (const Verdict verdict = co_await std::move(lookup); verdict.outcome == Outcome::ok)
    task = verdict.reply.body.text();
}

}  // namespace

Task<Result<>> Gateway::start() {
  if (auto loaded = co_await continuations_.load(); !loaded) co_return loaded;
  co_return co_await claims_.load();
}

Task<> Gateway::stop() {
  co_await subscriptions_.stop();
  co_await claims_.stop();
  co_await repeats_.records.stop();
}

Task<Verdict> Gateway::serve(Call& call) {
  const Subscription in_flight = hold(call.caller);
  call.request.user = call.caller.user;
  call.cluster = cluster_;
  if (names_own_tool(call)) {
    unwrap(call);
    // Like lists, the hub's own tools reach no server and leave no record.
    if (const bool searches = is_for_search(call);
        searches || (calls(call, own_tool::read_more) && call.view().cuts_text())) {
      if (auto refusal = admit(call)) co_return *refusal;
      co_return searches ? co_await answer_search(call, finder_, claims_) : co_await read_more(call);
    }
  }
  if (!is_audited(call)) co_return co_await run_while_admitted(call);
  if (call.course.id.empty()) {
    call.course.id = new_call_id();
    call.course.began = Clock::now();
  }
  begin_round(call);
  Verdict verdict = co_await run_while_admitted(call);
  if (call.course.sent && verdict.outcome == Outcome::refused)
    verdict = given_up(call, Outcome::unknown, "it may no longer be made");
  if (!call.course.is_drafted) co_await draft_record(call);
  co_return co_await conclude(call, std::move(verdict));
}

Task<Verdict> Gateway::give_up(Call& call, Outcome outcome, std::string why) {
  begin_round(call);
  if (!call.course.sent) call.round.ground = Ground::approval;
  co_return co_await conclude(call, given_up(call, outcome, why));
}

/// A call ends with its token, and gives nothing of its server's after that.
Task<Verdict> Gateway::run_while_admitted(Call& call) {
  if (call.caller.credential.empty()) co_return co_await run(call);
  const std::stop_source stop;
  const std::stop_token hosts = std::exchange(call.channel.stop, stop.get_token());
  Finally restore([&] { call.channel.stop = hosts; });
  const std::stop_callback on_cancel(hosts, [&] { stop.request_stop(); });
  bool has_ended = false;
  const Subscription on_change = snapshots_.on_change([&](const Snapshot& snapshot) {
    has_ended = has_ended || !snapshot.accounts.still_admits(call.caller);
    if (has_ended) post([stop] { stop.request_stop(); });
  });
  Verdict verdict = co_await run(call);
  if (!has_ended) co_return verdict;
  if (verdict.reply.open_call) verdict.reply.open_call->abandon();
  co_return call.course.sent
      ? ended_by_hub(call, Outcome::unknown,
                     "The call was given up, because its token has ended. It may have taken effect.")
      : refusal(call, "its token has ended.");
}

Task<Verdict> Gateway::run(Call& call) {
  const std::string_view method = call.request.method;
  if (auto list = list_stored(call, claims_)) co_return std::move(*list);
  if (method == "resources/list" || method == "tasks/list") {
    if (auto refusal = admit(call)) co_return *refusal;
    co_return co_await (method == "tasks/list" ? list_tasks(call)
                                               : list_resources(call, snapshots_, supervisor_, claims_));
  }

  if (auto refusal = co_await judge(call, true)) co_return *refusal;
  if (auto refusal = on(Ground::overload, call, admit(call))) co_return *refusal;
  for (;;) {
    if (auto answer = co_await clear(call)) co_return std::move(*answer);
    if (auto empty = complete_without_server(call)) co_return *empty;
    if (auto refusal = on(Ground::limit, call, check_limits(call, limits_, true))) co_return *refusal;
    const auto begun = co_await repeats_.begin(call);
    if (begun) break;
    if (begun.error().code != ErrorCode::conflict) co_return *on(Ground::once, call, refusal(call, begun.error()));
    // The same call came first on another node, which makes this one a repeat.
    refund(call);
  }
  co_await draft_record(call);
  if (!only_reads(call)) {
    if (auto recorded = co_await audit_.append(intent_record(call)); !recorded)
      co_return refusal(call, recorded.error());
  }

  co_return co_await deliver(call);
}

/// Everything that follows from the call and its snapshot alone. A round begins by taking up what went before it.
Task<std::optional<Verdict>> Gateway::judge(Call& call, bool begins_round) {
  call.route = {};
  call.decision.reset();
  call.course.is_drafted = false;
  if (!call.snapshot->accounts.still_admits(call.caller)) co_return refusal(call, "its token has ended.");
  auto unknown = Tasks::is_about_one(call.request.method) ? co_await tasks_.resolve(call) : resolve(call, claims_);
  if (auto refusal = on(Ground::unknown, call, std::move(unknown))) co_return refusal;
  auto bad_state = begins_round && call.route.server != nullptr ? co_await continuations_.resume(call) : std::nullopt;
  if (auto refusal = on(Ground::rule, call, conceal(call))) co_return refusal;
  if (auto refusal = on(Ground::invalid, call, std::move(bad_state))) co_return refusal;
  if (auto refusal = check_definition(call, call.route)) co_return refusal;
  if (auto refusal = on(Ground::invalid, call, check_wrapper(call))) co_return refusal;
  if (auto refusal = on(Ground::invalid, call, co_await validate(call))) co_return refusal;
  co_return on(Ground::rule, call, authorize(call));
}

/// The phases that may wait. Whatever was allowed before a wait has to be allowed after it.
Task<std::optional<Verdict>> Gateway::clear(Call& call) {
  for (;;) {
    auto answer = on(Ground::once, call, co_await repeats_.notice(call));
    if (!answer) answer = on(Ground::limit, call, check_limits(call, limits_, false));
    if (!answer) answer = on(Ground::approval, call, co_await approval_.require(call));
    if (answer && answer->outcome != Outcome::duplicate) {
      if (answer->reply.kind == mcp::Reply::input_required) co_await continuations_.suspend(call, answer->reply);
      co_return answer;
    }
    if (call.snapshot == snapshots_.current() && call.snapshot->accounts.still_admits(call.caller)) {
      if (!answer) co_return answer;
      co_await mask_reply(call, answer->reply);
      co_await present(call, *answer);
      co_return answer;
    }
    co_await draft_record(call);
    call.snapshot = snapshots_.current();
    if (auto refusal = co_await judge(call, false)) co_return refusal;
  }
}

Task<Verdict> Gateway::deliver(Call& call) {
  if (call.request.method != "resources/subscribe") guard_channel(call, snapshots_);
  const TimePoint sent = Clock::now();
  Verdict verdict = co_await (call.request.method == "resources/subscribe" ? subscriptions_.subscribe(call)
                                                                           : send(supervisor_, snapshots_, call));
  const bool has_arrived = !verdict.unsent && verdict.outcome != Outcome::refused;
  (has_arrived ? call.round.at_server.emplace() : call.round.for_others) += Clock::now() - sent;
  call.course.sent = call.course.sent || has_arrived;
  if (auto published = co_await tasks_.publish(call, verdict.reply); !published)
    verdict = verdict_of(call, std::unexpected(upstream::Failure{published.error()}));
  co_await mask_reply(call, verdict.reply);
  co_await repeats_.settle(call, verdict);
  co_await present(call, verdict);
  if (verdict.reply.kind == mcp::Reply::input_required) co_await continuations_.suspend(call, verdict.reply);
  co_return verdict;
}

/// What is done to a redacted reply, whether it is fresh or that of an earlier call.
Task<> Gateway::present(Call& call, Verdict& verdict) {
  co_await screen(call, verdict);
  put_in_hosts_terms(call, verdict, claims_);
  co_await long_texts_.cut(call, verdict);
}

/// The one exit. No server's words leave before the log has a record of their call.
Task<Verdict> Gateway::conclude(Call& call, Verdict verdict) {
  if (verdict.reply.kind != mcp::Reply::input_required) co_await repeats_.settle(call, verdict);
  refund(call);
  if (!call.course.sent && verdict.outcome == Outcome::error) co_await approval_.give_back(call);
  const bool has_intent = call.course.sent && call.course.is_recorded;
  const auto recorded = co_await audit_.append(outcome_record(call, verdict));
  log::debug("call", {{"user", call.caller.user},
                      {"client", call.caller.client},
                      {"method", call.request.method},
                      {"tool", call.course.record.tool()},
                      {"outcome", name_of(verdict.outcome)},
                      {"ms", std::chrono::duration_cast<Duration>(Clock::now() - call.course.began).count()}});
  const bool is_hubs_own = verdict.outcome == Outcome::refused || verdict.outcome == Outcome::cancelled;
  if (!recorded && !has_intent && !is_hubs_own) {
    if (verdict.reply.open_call) verdict.reply.open_call->abandon();
    verdict = refusal(call, fmt::format("{}, so no result can be given.", recorded.error().text()));
  }
  on_round(call, verdict);
  co_return verdict;
}

void Gateway::refund(Call& call) {
  for (const std::string& rule : std::exchange(call.course.charged_limits, {})) {
    if (!call.course.sent) limits_.refund(rule, call.caller.user);
  }
}

Task<Verdict> Gateway::read_more(const Call& call) {
  const std::string node = LongTexts::node_of(call);
  if (cluster_ == nullptr || node.empty() || node == cluster_->node()) co_return long_texts_.read_more(call);
  co_return co_await cluster_->read_more(node, call);
}

std::optional<Verdict> Gateway::admit(const Call& call) const {
  if (auto fresh = check_fresh(); !fresh) return refusal(call, fresh.error());
  if (call.resumed) return std::nullopt;
  if (draining_) return ended_by_hub(call, Outcome::error, "The call was not sent: the hub is shutting down.");
  if (in_flight_.at({call.caller.user, call.caller.client}) <= call.snapshot->settings.max_calls) return std::nullopt;
  return ended_by_hub(
      call, Outcome::refused,
      fmt::format(
          "The call was refused: this client has too many calls in flight (max-calls is {}). Wait for one to end.",
          call.snapshot->settings.max_calls));
}

/// Each task is looked up as if its caller had asked for it, so the list can show nothing more than that would.
Task<Verdict> Gateway::list_tasks(const Call& call) {
  auto ids = co_await tasks_.ids_of(call.caller);
  if (!ids) co_return ended_by_hub(call, Outcome::error, ids.error().text());
  const std::string cursor = call.request.params.string("cursor");
  if (!cursor.empty() && !std::ranges::binary_search(*ids, cursor))
    co_return protocol_error(mcp::code::invalid_params, "Invalid cursor");

  std::deque<Call> parts;
  std::vector<std::string> found(tasks_a_page);
  std::vector<Task<>> lookups;
  auto id = std::ranges::upper_bound(*ids, cursor);
  for (; id != ids->end() && parts.size() < tasks_a_page; ++id) {
    Call& part = parts.emplace_back(call);
    part.request.method = "tasks/get";
    part.request.params = {{"taskId", json::quote(*id)}};
    lookups.push_back(keep_if_found(run(part), found[parts.size() - 1]));
  }
  co_await run_all(std::move(lookups));
  std::erase(found, "");
  co_return Verdict{
      Outcome::ok,
      {.body = {{"tasks", json::array(found)}, {"nextCursor", id == ids->end() ? "" : json::quote(*(id - 1))}}}};
}

Subscription Gateway::hold(const identity::Caller& caller) {
  auto client = in_flight_.try_emplace({caller.user, caller.client}).first;
  ++client->second;
  return {nullptr, [this, client](void*) {
            if (--client->second == 0) in_flight_.erase(client);
            if (in_flight_.empty()) quiet_.notify();
          }};
}

size_t Gateway::calls_in_flight() const {
  size_t count = 0;
  for (const auto& [client, calls] : in_flight_) count += calls;
  return count;
}

Task<> Gateway::drain(TimePoint deadline) {
  draining_ = true;
  approval_.close();

  while (!in_flight_.empty() && co_await quiet_.wait(deadline)) {
  }
}

Task<Result<std::vector<policy::QueuedCall>>> Gateway::waiting_calls() {
  auto pending = co_await approval_.queue.pending();
  if (!pending) co_return pending;
  std::vector<policy::QueuedCall> waiting;
  for (Pace pace; policy::QueuedCall & request : *pending) {
    if (still_waits(request, *snapshots_.current())) waiting.push_back(std::move(request));
    co_await pace.keep();
  }
  co_return waiting;
}

}  // namespace mcphub::gateway
