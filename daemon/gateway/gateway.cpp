#include "daemon/gateway/gateway.h"

#include <fmt/format.h>
#include <deque>
#include "common/base/log.h"
#include "daemon/gateway/delivery.h"
#include "daemon/gateway/lists.h"
#include "daemon/gateway/presentation.h"
#include "daemon/gateway/routing.h"

namespace mcphub::gateway {
namespace {

constexpr size_t tasks_a_page = 50;

void record(const Call& call, const Verdict& verdict, TimePoint began) {
  log::debug("call", {{"user", call.caller.user},
                      {"client", call.caller.client},
                      {"method", std::string_view(call.request.method).substr(0, 64)},
                      {"tool", call.route.item != nullptr ? std::string_view(call.route.item->public_name) : ""},
                      {"outcome", name_of(verdict.outcome)},
                      {"ms", std::chrono::duration_cast<Duration>(Clock::now() - began).count()}});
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
}

Task<Verdict> Gateway::serve(Call& call) {
  const TimePoint began = Clock::now();
  const Subscription in_flight = hold(call.caller);
  call.request.user = call.caller.user;
  Verdict verdict = co_await run(call);
  record(call, verdict, began);
  co_return verdict;
}

Task<Verdict> Gateway::run(Call& call) {
  const std::string& method = call.request.method;
  if (auto list = list_stored(call, claims_)) co_return std::move(*list);
  if (method == "resources/list" || method == "tasks/list") {
    if (auto refusal = admit(call)) co_return *refusal;
    co_return co_await (method == "tasks/list" ? list_tasks(call) : list_resources(call, supervisor_, claims_));
  }

  if (auto refusal = Tasks::is_about_one(method) ? co_await tasks_.resolve(call) : resolve(call, claims_))
    co_return *refusal;
  if (auto refusal = authorize(call)) co_return *refusal;
  if (auto refusal = validate(call)) co_return *refusal;
  if (auto refusal = co_await continuations_.resume(call)) co_return *refusal;
  if (auto refusal = admit(call)) co_return *refusal;
  if (auto empty = complete_without_server(call)) co_return *empty;
  if (method == "resources/subscribe") co_return co_await subscriptions_.subscribe(call);

  Verdict verdict = co_await send(supervisor_, call);
  co_await present(call, verdict);
  co_return verdict;
}

std::optional<Verdict> Gateway::admit(const Call& call) const {
  if (call.resumed) return std::nullopt;
  if (draining_) return ended_by_hub(call, Outcome::error, "The call was not sent: the hub is shutting down.");
  if (in_flight_.at({call.caller.user, call.caller.client}) <= call.snapshot->settings.max_calls) return std::nullopt;
  return ended_by_hub(
      call, Outcome::refused,
      fmt::format(
          "The call was refused: this client has too many calls in flight (max-calls is {}). Wait for one to end.",
          call.snapshot->settings.max_calls));
}

Task<> Gateway::present(const Call& call, Verdict& verdict) {
  if (auto published = co_await tasks_.publish(call, verdict.reply); !published)
    verdict = verdict_of(call, std::unexpected(upstream::Failure{published.error()}));
  put_in_hosts_terms(call, verdict, claims_);
  if (verdict.reply.kind == mcp::Reply::input_required) continuations_.suspend(call, verdict.reply);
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

Task<> Gateway::drain(TimePoint deadline) {
  draining_ = true;

  while (!in_flight_.empty() && co_await quiet_.wait(deadline)) {
  }
}

}  // namespace mcphub::gateway
