#pragma once

#include <functional>
#include <stop_token>

#include "common/base/loop.h"
#include "common/base/result.h"

namespace mcphub {

/// Tasks that run beside their owner, which stops them before it is destroyed. Event-loop thread only.
class Background {
 public:
  /// Does nothing once `stop` has begun.
  void spawn(Task<> task);

  std::stop_token stopping() const { return stopping_.get_token(); }
  bool is_stopping() const { return stopping_.stop_requested(); }
  /// Ends when every task has.
  Task<> stop();

 private:
  Task<> run(Task<> task);

  std::stop_source stopping_;
  int running_ = 0;
  Signal ended_;
};

/// Work that catches up with changes. However many come while it runs, it runs once more; after a failure it runs
/// again by itself. Event-loop thread only.
class Chore {
 public:
  Chore(Background& background, const char* name, std::function<Task<Result<>>()> work, Duration retry = 1s)
      : background_(background), name_(name), work_(std::move(work)), retry_(retry) {}

  void poke();
  /// Ends when it has run since the last poke, or at the deadline.
  Task<> settled(TimePoint deadline, std::stop_token stop = {});

 private:
  Task<> run();

  Background& background_;
  const char* name_;
  std::function<Task<Result<>>()> work_;
  Duration retry_;
  uint64_t pokes_ = 0;
  uint64_t pokes_served_ = 0;
  bool is_running_ = false;
  Signal changed_;
};

}  // namespace mcphub
