#include "common/base/background.h"

#include "common/base/listeners.h"
#include "common/base/log.h"

namespace mcphub {

void Background::spawn(Task<> task) {
  if (is_stopping()) return;
  ++running_;
  mcphub::spawn(run(std::move(task)));
}

Task<> Background::run(Task<> task) {
  const Subscription count(nullptr, [this](void*) {
    --running_;
    ended_.notify();
  });
  co_await std::move(task);
}

Task<> Background::stop() {
  stopping_.request_stop();
  while (running_ > 0) co_await ended_.wait();
}

void Chore::poke() {
  ++pokes_;
  changed_.notify();
  if (!std::exchange(is_running_, true)) background_.spawn(run());
}

Task<> Chore::run() {
  const Finally rest([this] { is_running_ = false; });
  for (bool has_failed = false; (has_failed || pokes_served_ < pokes_) && !background_.is_stopping();) {
    const uint64_t pokes = pokes_;
    const Result<> done = co_await work_();
    if (!done && !has_failed) log::warn(name_, {{"error", done.error().text()}});
    has_failed = !done;
    pokes_served_ = pokes;
    changed_.notify();
    if (has_failed && pokes == pokes_) co_await changed_.wait(Clock::now() + retry_, background_.stopping());
  }
}

Task<> Chore::settled(TimePoint deadline, std::stop_token stop) {
  for (const uint64_t pokes = pokes_; pokes_served_ < pokes && co_await changed_.wait(deadline, stop);) {
  }
}

}  // namespace mcphub
