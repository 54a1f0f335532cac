#include "daemon/supervisor/lifecycle.h"

#include <gtest/gtest.h>

#include <algorithm>
#include "tests/unit/support/helpers.h"

namespace mcphub::supervisor {
namespace {

class LifecycleTest : public ::testing::Test {
 protected:
  Action on(Event event) {
    const Step step = advance(life, event, policy, seen);
    next_tick = step.next_tick;
    return step.action;
  }

  /// Moves the clock from tick to tick until the machine acts.
  Action run_clock() {
    for (Action action = Action::none; next_tick != never;) {
      seen.now = next_tick;
      if (action = on(Event::tick); action != Action::none) return action;
    }
    return Action::none;
  }

  void bring_up() {
    ASSERT_EQ(on(Event::demand), Action::start);
    ASSERT_EQ(on(Event::started), Action::none);
  }

  /// Gives the back-off.
  Duration crash_and_restart() {
    on(Event::crashed);
    on(Event::gone);
    const TimePoint crashed_at = seen.now;
    EXPECT_EQ(run_clock(), Action::start);
    on(Event::started);
    return std::chrono::duration_cast<Duration>(seen.now - crashed_at);
  }

  Action miss_probe() {
    seen.now += probe_timeout(policy);
    return on(Event::probe_missed);
  }

  State state() const { return state_of(life, policy); }

  Lifecycle life;
  Policy policy{.health_interval = 15s, .call_timeout = 60s};
  Observation seen{.now = TimePoint(1h), .jitter = 1};
  TimePoint next_tick = never;
};

TEST_F(LifecycleTest, NothingStartsUntilItIsAskedFor) {
  EXPECT_EQ(on(Event::tick), Action::none);
  EXPECT_EQ(state(), State::idle);
  policy.wanted = Wanted::running;
  EXPECT_EQ(on(Event::tick), Action::start);
}

TEST_F(LifecycleTest, SecondCallerSharesTheStartInProgress) {
  EXPECT_EQ(on(Event::demand), Action::start);
  EXPECT_EQ(on(Event::demand), Action::none);
  EXPECT_EQ(state(), State::starting);
}

TEST_F(LifecycleTest, BackOffDoublesUpToItsCap) {
  bring_up();
  std::vector<int64_t> waits(12);
  std::ranges::generate(waits, [&] { return crash_and_restart().count(); });
  EXPECT_EQ(waits, (std::vector<int64_t>{100, 200, 400, 800, 1600, 3200, 6400, 12800, 25600, 30000, 30000, 30000}));
  EXPECT_EQ(life.restarts, 12);
  seen.jitter = 0;
  EXPECT_EQ(crash_and_restart(), 15s);
}

TEST_F(LifecycleTest, ACrashLoopShowsAsFailedUntilTheServerProvesItself) {
  bring_up();
  for (int i = 0; i < 4; ++i) crash_and_restart();
  EXPECT_EQ(state(), State::ready);
  crash_and_restart();
  EXPECT_EQ(state(), State::failed);
  EXPECT_EQ(run_clock(), Action::probe);
  EXPECT_EQ(state(), State::ready);
}

TEST_F(LifecycleTest, AnAnsweredCallResetsTheBackOff) {
  bring_up();
  for (int i = 0; i < 10; ++i) {
    seen.last_answered_call = seen.now += 1ms;
    EXPECT_EQ(crash_and_restart(), 100ms);
  }
}

TEST_F(LifecycleTest, OneLostProbeChangesNothingAndThreeReplaceTheServer) {
  bring_up();
  ASSERT_EQ(run_clock(), Action::probe);
  EXPECT_EQ(miss_probe(), Action::probe);
  EXPECT_EQ(state(), State::ready);
  EXPECT_EQ(miss_probe(), Action::probe);
  EXPECT_EQ(state(), State::unhealthy);
  EXPECT_EQ(miss_probe(), Action::kill);
  EXPECT_EQ(life.reason, StopReason::unhealthy);
}

TEST_F(LifecycleTest, CallsExcuseSilenceForOneTimeoutOnly) {
  bring_up();
  seen.busy = true;
  ASSERT_EQ(run_clock(), Action::probe);
  const TimePoint silent_since = seen.now;
  for (Action action = miss_probe(); action != Action::kill; action = miss_probe()) {
    ASSERT_EQ(action == Action::none ? run_clock() : action, Action::probe);
    ASSERT_LT(seen.now, silent_since + 90s);
  }
  EXPECT_GE(seen.now, silent_since + policy.call_timeout);
}

TEST_F(LifecycleTest, AServerThatSaysAnythingIsAlive) {
  bring_up();
  for (int i = 0; i < 10; ++i) {
    ASSERT_EQ(run_clock(), Action::probe);
    seen.last_heard = seen.now + 1s;
    ASSERT_EQ(miss_probe(), Action::none);
  }
}

TEST_F(LifecycleTest, OnlyAnUnusedServerIsStoppedAsIdle) {
  policy.idle_stop = 10s;
  bring_up();
  seen.busy = true;
  EXPECT_EQ(run_clock(), Action::probe);
  seen.busy = false;
  seen.last_used = seen.now;
  EXPECT_EQ(run_clock(), Action::stop);
  EXPECT_EQ(seen.now, seen.last_used + 10s);
  EXPECT_EQ(on(Event::demand), Action::none);
  EXPECT_EQ(on(Event::gone), Action::start);
  EXPECT_EQ(life.restarts, 0);
}

TEST_F(LifecycleTest, UnderAnyEventsAtMostOneProcessRunsAndNoneWhileStopped) {
  testing::Dice dice(6);
  bool process = false;
  bool ending = false;
  int starts = 0;
  for (int round = 0; round < 20000; ++round) {
    if (dice.below(20) == 0) policy.wanted = dice.pick({Wanted::on_demand, Wanted::running, Wanted::stopped});
    seen.now += Duration(dice.below(3000));
    const auto event = static_cast<Event>(dice.below(static_cast<size_t>(Event::probe_missed) + 1));
    if (event == Event::gone && !std::exchange(ending, false)) continue;
    process = process && event != Event::gone;
    const Action action = on(event);
    if (action == Action::start) {
      ASSERT_FALSE(std::exchange(process, true));
      ++starts;
    } else if (action != Action::none) {
      ASSERT_TRUE(process && !ending);
      ending = action != Action::probe;
    }
    ASSERT_FALSE(policy.wanted == Wanted::stopped && process && !ending);
    ASSERT_GT(next_tick, seen.now);
  }
  EXPECT_GT(starts, 100);
}

TEST_F(LifecycleTest, OneThatNeedsALoginStartsAgainOnlyWhenItIsAskedFor) {
  policy.wanted = Wanted::running;
  ASSERT_EQ(on(Event::tick), Action::start);
  EXPECT_EQ(on(Event::needs_login), Action::stop);
  EXPECT_EQ(on(Event::gone), Action::none);
  EXPECT_EQ(run_clock(), Action::none);
  EXPECT_EQ(state(), State::needs_login);
  bring_up();
  EXPECT_EQ(state(), State::ready);
  EXPECT_EQ(life.restarts, 0);
}

}  // namespace
}  // namespace mcphub::supervisor
