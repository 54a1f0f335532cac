#include "daemon/admin/turns.h"

namespace mcphub::admin {

Task<Subscription> Turns::take() {
  while (is_alone_) co_await changed_.wait();
  ++running_;
  co_return Subscription(nullptr, [this](void*) {
    --running_;
    changed_.notify();
  });
}

Task<Subscription> Turns::take_alone() {
  is_alone_ = true;
  // A change writes first. One that runs for longer is waiting for a server or a person.
  for (const TimePoint deadline = Clock::now() + 2s; running_ > 0 && co_await changed_.wait(deadline);) {
  }
  co_return Subscription(nullptr, [this](void*) {
    is_alone_ = false;
    changed_.notify();
  });
}

}  // namespace mcphub::admin
