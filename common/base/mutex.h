#pragma once

#include "common/base/listeners.h"
#include "common/base/loop.h"

namespace mcphub {

/// Lets one coroutine at a time through. Event-loop thread only.
class Mutex {
 public:
  /// It is held while the result is.
  Task<Subscription> lock() {
    while (is_held_) co_await released_.wait();
    is_held_ = true;
    co_return Subscription(nullptr, [this](void*) {
      is_held_ = false;
      released_.notify();
    });
  }

 private:
  bool is_held_ = false;
  Signal released_;
};

}  // namespace mcphub
