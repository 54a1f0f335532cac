#pragma once

#include <optional>
#include <string_view>

#include "common/base/clock.h"

/// The life of one instance, as a pure state machine. It reads no clock and does no I/O; `Instance` carries out
/// what it decides.
namespace mcphub::supervisor {

enum class Wanted { on_demand, running, stopped };

struct Policy {
  Wanted wanted = Wanted::on_demand;
  std::optional<Duration> idle_stop;
  Duration health_interval{};
  Duration call_timeout{};
};

enum class Phase { down, starting, up, stopping, backing_off };
enum class StopReason { none, idle, asked, restart, start_failed, crashed, unhealthy, needs_login };

struct Lifecycle {
  Phase phase = Phase::down;
  StopReason reason = StopReason::none;  ///< Of the last stop.
  bool demanded = false;                 ///< Someone waits for a start.
  int failures = 0;                      ///< In a row, with no sign of health between.
  int restarts = 0;
  TimePoint since;  ///< When it came up, or last failed.
  TimePoint retry_at;
  bool probing = false;
  TimePoint probed_at;
  int missed_probes = 0;
  TimePoint silent_since;  ///< When the first of those was sent.
};

enum class Event {
  tick,  ///< Time has passed, or the policy has changed.
  demand,
  restart,
  started,
  start_failed,
  crashed,
  needs_login,  ///< Only a person can help, so it is started again only when it is asked for.
  gone,         ///< After a stop or a kill, nothing of it is left.
  probe_answered,
  probe_missed,
};

/// What the driver sees at the moment of an event.
struct Observation {
  TimePoint now;
  bool busy = false;
  TimePoint last_used;
  TimePoint last_heard;
  TimePoint last_answered_call;
  double jitter = 0;  ///< From 0 to 1.
};

enum class Action { none, start, stop, kill, probe };

struct Step {
  Action action = Action::none;
  TimePoint next_tick = never;
};

Step advance(Lifecycle& life, Event event, const Policy& policy, const Observation& seen);

/// How long a probe waits for its answer.
Duration probe_timeout(const Policy& policy);

/// In the order of how much they need attention.
enum class State { stopped, idle, needs_login, starting, ready, restarting, unhealthy, failed };

State state_of(const Lifecycle& life, const Policy& policy);
std::string_view name_of(State state);

/// Whether calls may be sent to it.
bool is_serving(const Lifecycle& life);

bool is_crash_looping(const Lifecycle& life);

}  // namespace mcphub::supervisor
