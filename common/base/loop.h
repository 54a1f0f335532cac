#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <vector>

#include "common/base/clock.h"
#include "common/base/task.h"

namespace boost::asio {
class io_context;
}

/// The process has one event loop, and its thread owns all live state. Unless a function here says otherwise, only
/// that thread may call it. This header keeps Asio's I/O types away from code that only waits.
namespace mcphub {

boost::asio::io_context& event_loop();

/// Runs the loop on this thread until `task` ends.
void run_until_done(Task<> task);

/// Runs `task` beside the caller, starting on a later turn of the loop.
void spawn(Task<> task);

/// Runs `function` on a later turn of the loop. Any thread may call this.
void post(std::function<void()> function);

/// Runs the tasks side by side, and ends when all have.
Task<> run_all(std::vector<Task<>> tasks);

/// Ends early when `stop` is requested.
Task<> sleep_for(Duration duration, std::stop_token stop = {});

/// Lets all that is ready run first.
Task<> next_turn();

/// Runs `work` on a worker thread. It must not touch what the loop may change meanwhile.
Task<> run_blocking(std::function<void()> work);

/// `run_blocking` on a thread that nothing long ever holds up. It is for the audit log, which calls wait for.
Task<> run_promptly(std::function<void()> work);

/// `run_blocking` for work that has a result.
template <class Work>
Task<std::invoke_result_t<Work>> offload(Work work) {
  std::optional<std::invoke_result_t<Work>> result;
  co_await run_blocking([&] { result.emplace(work()); });
  co_return std::move(*result);
}

/// For long work on the loop. `keep` is awaited between its steps, and lets other work in now and then.
class Pace {
 public:
  Task<> keep();

 private:
  TimePoint resumed_ = Clock::now();
};

/// A condition variable for coroutines. Waiters check their condition again after every wake.
class Signal {
 public:
  Signal() = default;
  Signal(const Signal&) = delete;
  Signal& operator=(const Signal&) = delete;
  ~Signal() { notify(); }  // NOLINT(bugprone-exception-escape): cancelling a timer cannot fail.

  /// False if the deadline has passed or `stop` was requested.
  Task<bool> wait(TimePoint deadline = never, std::stop_token stop = {});

  /// Wakes every waiter, on a later turn of the loop.
  void notify();

 private:
  struct Waiter;
  std::vector<Waiter*> waiters_;
};

/// Calls a function at a set time, unless it is set again, cancelled or destroyed first.
class Timer {
 public:
  Timer();
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer();

  void set(TimePoint when, std::function<void()> function);
  void cancel();

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace mcphub
