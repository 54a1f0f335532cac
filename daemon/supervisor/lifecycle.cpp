#include "daemon/supervisor/lifecycle.h"

#include <algorithm>
#include <array>
#include <utility>

namespace mcphub::supervisor {
namespace {

constexpr Duration first_back_off = 100ms;
constexpr Duration max_back_off = 30s;
/// A caller cuts a longer back-off down to this.
constexpr Duration back_off_under_demand = 5s;
/// Running this long counts as a sign of health, as an answered call does.
constexpr Duration stable_after = 10s;
constexpr int crash_loop_failures = 5;
constexpr int probes_until_unhealthy = 2;
constexpr int probes_until_replaced = 3;

bool is_failure(StopReason reason) {
  return reason == StopReason::start_failed || reason == StopReason::crashed || reason == StopReason::unhealthy;
}

bool is_alive(const Lifecycle& life) {
  return life.phase == Phase::starting || life.phase == Phase::up;
}

Action begin_stop(Lifecycle& life, StopReason reason, const Observation& seen) {
  life.phase = Phase::stopping;
  life.reason = reason;
  if (!is_failure(reason)) return Action::stop;
  const Duration full = std::min(max_back_off, first_back_off * (1 << std::min(life.failures++, 16)));
  life.since = seen.now;
  life.retry_at = seen.now + std::chrono::duration_cast<Duration>(full * (0.5 + seen.jitter / 2));
  life.demanded = false;
  // After a crash the stragglers have had their SIGTERM, and get their time.
  return reason == StopReason::crashed ? Action::stop : Action::kill;
}

Action on_missed_probe(Lifecycle& life, const Policy& policy, const Observation& seen) {
  if (life.missed_probes == 0 && life.silent_since <= seen.last_heard) life.silent_since = life.probed_at;
  // A server with one thread cannot answer during a call. That call began before the silence did, so once the
  // silence is as long as a call may be, later calls excuse nothing.
  if (seen.last_heard >= life.probed_at || (seen.busy && seen.now < life.silent_since + policy.call_timeout)) {
    life.missed_probes = 0;
    return Action::none;
  }
  return ++life.missed_probes < probes_until_replaced ? Action::none : begin_stop(life, StopReason::unhealthy, seen);
}

Action apply(Lifecycle& life, Event event, const Policy& policy, const Observation& seen) {
  switch (event) {
    case Event::tick: break;
    case Event::demand:
      life.demanded = !is_alive(life);
      life.retry_at = std::min(life.retry_at, life.since + back_off_under_demand);
      break;
    case Event::restart:
      life.demanded = true;
      life.failures = 0;
      if (is_alive(life)) return begin_stop(life, StopReason::restart, seen);
      life.reason = StopReason::restart;
      if (life.phase == Phase::backing_off) life.phase = Phase::down;
      break;
    case Event::started:
      if (life.phase != Phase::starting) break;
      life.phase = Phase::up;
      life.since = life.probed_at = seen.now;
      life.probing = false;
      life.missed_probes = 0;
      life.silent_since = {};
      break;
    case Event::start_failed:
      if (life.phase == Phase::starting) return begin_stop(life, StopReason::start_failed, seen);
      break;
    case Event::crashed:
      if (life.phase == Phase::up) return begin_stop(life, StopReason::crashed, seen);
      break;
    case Event::needs_login:
      life.failures = 0;
      if (is_alive(life)) return begin_stop(life, StopReason::needs_login, seen);
      break;
    case Event::gone: life.phase = is_failure(life.reason) ? Phase::backing_off : Phase::down; break;
    case Event::probe_answered:
      life.probing = false;
      life.missed_probes = 0;
      life.silent_since = {};
      break;
    case Event::probe_missed:
      life.probing = false;
      if (life.phase == Phase::up) return on_missed_probe(life, policy, seen);
      break;
  }
  return Action::none;
}

Action begin_start(Lifecycle& life) {
  if (life.phase == Phase::backing_off || life.reason == StopReason::restart) ++life.restarts;
  life.phase = Phase::starting;
  life.demanded = false;
  return Action::start;
}

/// Moves towards what is wanted.
Step settle(Lifecycle& life, const Policy& policy, const Observation& seen) {
  if (policy.wanted == Wanted::stopped) {
    life.demanded = false;
    life.failures = 0;
    life.reason = StopReason::asked;
    if (is_alive(life)) return {begin_stop(life, StopReason::asked, seen)};
    if (life.phase == Phase::backing_off) life.phase = Phase::down;
    return {};
  }
  const bool may_idle = policy.idle_stop && policy.wanted == Wanted::on_demand;
  const TimePoint used = seen.busy ? seen.now : seen.last_used;
  switch (life.phase) {
    case Phase::down:
      return {life.demanded || (policy.wanted == Wanted::running && life.reason != StopReason::needs_login)
                  ? begin_start(life)
                  : Action::none};
    case Phase::backing_off:
      if (seen.now < life.retry_at) return {Action::none, life.retry_at};
      if (!may_idle || life.demanded || seen.now < used + *policy.idle_stop) return {begin_start(life)};
      life.phase = Phase::down;
      return {};
    case Phase::up: {
      const TimePoint idle_at = may_idle ? std::max(used, life.since) + *policy.idle_stop : never;
      if (seen.now >= idle_at) return {begin_stop(life, StopReason::idle, seen)};
      const TimePoint next = std::min(idle_at, life.failures > 0 ? life.since + stable_after : never);
      if (life.probing) return {Action::none, next};
      const TimePoint probe_at =
          life.probed_at + (life.missed_probes > 0 ? probe_timeout(policy) : policy.health_interval);
      if (seen.now < probe_at) return {Action::none, std::min(next, probe_at)};
      life.probing = true;
      life.probed_at = seen.now;
      return {Action::probe, next};
    }
    case Phase::starting:
    case Phase::stopping: break;
  }
  return {};
}

}  // namespace

Step advance(Lifecycle& life, Event event, const Policy& policy, const Observation& seen) {
  if (life.phase == Phase::up && (seen.last_answered_call > life.since || seen.now >= life.since + stable_after)) {
    life.failures = 0;
  }
  if (Action action = apply(life, event, policy, seen); action != Action::none) return {action};
  return settle(life, policy, seen);
}

Duration probe_timeout(const Policy& policy) {
  return std::clamp<Duration>(policy.health_interval, 1s, 5s);
}

bool is_crash_looping(const Lifecycle& life) {
  return life.failures >= crash_loop_failures;
}

bool is_serving(const Lifecycle& life) {
  return life.phase == Phase::up && life.missed_probes < probes_until_unhealthy;
}

State state_of(const Lifecycle& life, const Policy& policy) {
  if (policy.wanted == Wanted::stopped) return State::stopped;
  if (life.phase == Phase::up) {
    if (!is_serving(life)) return State::unhealthy;
    // Starting proves nothing of a server that keeps dying just after it starts.
    return is_crash_looping(life) && life.reason == StopReason::crashed ? State::failed : State::ready;
  }
  if (life.reason == StopReason::needs_login && life.phase != Phase::starting) return State::needs_login;
  if (is_crash_looping(life)) return State::failed;
  if (life.phase == Phase::down) return State::idle;
  if (is_failure(life.reason) || life.reason == StopReason::restart) return State::restarting;
  return life.phase == Phase::starting ? State::starting : State::idle;
}

std::string_view name_of(State state) {
  constexpr std::array<std::string_view, 8> names{"stopped", "idle",       "needs-login", "starting",
                                                  "ready",   "restarting", "unhealthy",   "failed"};
  return names.at(std::to_underlying(state));
}

}  // namespace mcphub::supervisor
