#include "common/base/loop.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "common/base/log.h"

namespace mcphub {
namespace {

namespace asio = boost::asio;

asio::thread_pool& workers() {
  static asio::thread_pool pool(4);
  return pool;
}

/// Errors travel as values, so an exception is a fault. It ends its own task and not the hub.
void report_exception(const std::exception_ptr& thrown) {
  try {
    if (thrown) std::rethrow_exception(thrown);
  } catch (const std::exception& problem) {
    log::error("task.failed", {{"what", problem.what()}});
  }
}

Task<> run_on(asio::thread_pool& pool, std::function<void()> work) {
  bool done = false;
  Signal finished;
  std::exception_ptr thrown;
  asio::post(pool, [&] {
    try {
      work();
    } catch (...) {
      thrown = std::current_exception();
    }
    post([&] {
      done = true;
      finished.notify();
    });
  });
  while (!done) co_await finished.wait();
  if (thrown) std::rethrow_exception(thrown);
}

}  // namespace

asio::io_context& event_loop() {
  // Never destroyed: that would unwind coroutines whose owners are gone by then.
  static auto* const context = new asio::io_context(1);
  return *context;
}

void run_until_done(Task<> task) {
  std::exception_ptr failure;
  asio::co_spawn(event_loop(), std::move(task), [&](std::exception_ptr thrown) {
    failure = std::move(thrown);
    event_loop().stop();
  });
  event_loop().restart();
  event_loop().run();
  if (failure) std::rethrow_exception(failure);
}

void spawn(Task<> task) {
  asio::post(event_loop(),
             [task = std::move(task)]() mutable { asio::co_spawn(event_loop(), std::move(task), report_exception); });
}

void post(std::function<void()> function) {
  asio::post(event_loop(), std::move(function));
}

Task<> run_all(std::vector<Task<>> tasks) {
  size_t running = tasks.size();
  Signal ended;
  for (Task<>& task : tasks) {
    asio::co_spawn(event_loop(), std::move(task), [&](const std::exception_ptr& thrown) {
      report_exception(thrown);
      if (--running == 0) ended.notify();
    });
  }
  while (running > 0) co_await ended.wait();
}

Task<> sleep_for(Duration duration, std::stop_token stop) {
  Signal silent;
  co_await silent.wait(Clock::now() + duration, std::move(stop));
}

Task<> next_turn() {
  return asio::post(event_loop(), asio::use_awaitable);
}

Task<> run_blocking(std::function<void()> work) {
  return run_on(workers(), std::move(work));
}

Task<> run_promptly(std::function<void()> work) {
  static asio::thread_pool pool(1);
  return run_on(pool, std::move(work));
}

Task<> Pace::keep() {
  if (Clock::now() - resumed_ < 500us) co_return;
  co_await next_turn();
  resumed_ = Clock::now();
}

struct Signal::Waiter {
  Signal* signal;
  asio::steady_timer timer{event_loop()};

  ~Waiter() {
    if (signal != nullptr) std::erase(signal->waiters_, this);
  }
};

Task<bool> Signal::wait(TimePoint deadline, std::stop_token stop) {
  if (stop.stop_requested()) co_return false;
  Waiter waiter{this};
  waiters_.push_back(&waiter);
  waiter.timer.expires_at(deadline);
  std::stop_callback on_stop(stop, [&] { waiter.timer.cancel(); });
  boost::system::error_code woken;
  co_await waiter.timer.async_wait(asio::redirect_error(asio::use_awaitable, woken));
  co_return woken && !stop.stop_requested();
}

void Signal::notify() {
  for (Waiter* waiter : waiters_) {
    waiter->signal = nullptr;
    waiter->timer.cancel();
  }
  waiters_.clear();
}

struct Timer::State {
  asio::steady_timer timer{event_loop()};
  std::function<void()> function;
  uint64_t generation = 0;
};

Timer::Timer() : state_(std::make_shared<State>()) {}

Timer::~Timer() = default;

void Timer::set(TimePoint when, std::function<void()> function) {
  state_->function = std::move(function);
  state_->timer.expires_at(when);
  state_->timer.async_wait(
      [weak = std::weak_ptr(state_), generation = ++state_->generation](boost::system::error_code) {
        auto state = weak.lock();
        if (state && state->generation == generation) std::exchange(state->function, nullptr)();
      });
}

void Timer::cancel() {
  ++state_->generation;
  state_->function = nullptr;
  state_->timer.cancel();
}

}  // namespace mcphub
