#pragma once

#include <map>
#include <string>
#include "common/base/clock.h"

namespace mcphub::identity {

/// Slows whoever keeps giving wrong tokens. A right one is never held up, so nobody can lock out those who share their
/// address. Event-loop thread only.
class Throttle {
 public:
  /// Counts a failure, and gives how long its answer is to wait.
  Duration note_failure(const std::string& address, TimePoint now);
  uint64_t total() const { return total_; }

 private:
  struct Failures {
    unsigned count = 0;
    TimePoint last;
  };
  std::map<std::string, Failures> by_address_;
  uint64_t total_ = 0;
};

}  // namespace mcphub::identity
