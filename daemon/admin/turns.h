#pragma once

#include "common/base/listeners.h"
#include "common/base/loop.h"

namespace mcphub::admin {

/// Keeps other changes from coming between an apply's last look at the hub and its writes. Event-loop thread only.
class Turns {
 public:
  /// Any number of changes may have a turn at once. It lasts while the result is held.
  Task<Subscription> take();
  /// For one at a time.
  Task<Subscription> take_alone();

 private:
  int running_ = 0;
  bool is_alone_ = false;
  Signal changed_;
};

}  // namespace mcphub::admin
