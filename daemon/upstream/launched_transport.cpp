#include "daemon/upstream/launched_transport.h"

#include <algorithm>
#include "common/base/loop.h"
#include "common/base/text.h"
#include "common/mcp/line_framer.h"
#include "common/net/transfer.h"
#include "common/process/child.h"
#include "common/process/launch.h"

namespace mcphub::upstream {
namespace {

class Wrapper : public Transport {
 public:
  explicit Wrapper(std::shared_ptr<Transport> inner) : inner(std::move(inner)) {}

  Task<Result<>> open(Events events, TimePoint deadline, std::stop_token stop) override {
    return inner->open(std::move(events), deadline, std::move(stop));
  }
  Result<> send(Outgoing message) override { return inner->send(std::move(message)); }
  Withdrawal withdraw(RequestId id) override { return inner->withdraw(id); }
  int pid() const override { return inner->pid(); }
  bool is_http() const override { return inner->is_http(); }
  std::string last_words() const override { return inner->last_words(); }

 protected:
  std::shared_ptr<Transport> inner;
};

class CleanedTransport final : public Wrapper {
 public:
  CleanedTransport(std::shared_ptr<Transport> inner, process::Command cleanup)
      : Wrapper(std::move(inner)), cleanup_(std::move(cleanup)) {}

  Task<> close(bool gently) override {
    co_await inner->close(gently);
    // What this misses is cleared at the hub's next start.
    if (!std::exchange(cleaned_, true))
      std::ignore = co_await process::run_to_end(cleanup_, {}, Clock::now() + 10s, {});
  }

 private:
  process::Command cleanup_;
  bool cleaned_ = false;
};

class ListeningTransport final : public Wrapper {
 public:
  ListeningTransport(process::Command command, net::Url url, std::shared_ptr<Transport> inner)
      : Wrapper(std::move(inner)), command_(std::move(command)), root_(std::move(url)) {
    root_.text = root_.origin;
  }

  Task<Result<>> open(Events events, TimePoint deadline, std::stop_token stop) override {
    events_ = events;
    if (co_await knock(stop) != Door::closed)
      co_return fail(ErrorCode::unavailable, "its port is taken", "something already listens at " + root_.origin,
                     "stop that first");
    auto child = co_await process::Child::start(
        command_, {.on_stdout = [this](std::string_view bytes) { output_.feed(bytes, max_line); },
                   .on_stderr = [this](std::string_view bytes) { errors_.feed(bytes, max_line); },
                   .on_exit = [this](int status) { exited(status); }});
    if (!child) co_return fail(child.error());
    child_ = std::move(*child);
    while (!ended_ && co_await knock(stop) != Door::answered) {
      if (stop.stop_requested()) co_return fail(ErrorCode::cancelled, "it was stopped while it started");
      if (Clock::now() >= deadline)
        co_return fail(ErrorCode::unavailable, "it did not listen on its port within the start-timeout", last_words());
      co_await sleep_for(50ms, stop);
    }
    if (ended_) co_return fail(*ended_);
    is_open_ = true;
    co_return co_await inner->open(std::move(events), deadline, stop);
  }

  Task<> close(bool gently) override {
    is_open_ = false;
    co_await inner->close(gently && !ended_);
    if (child_) co_await (gently ? child_->stop(500ms) : child_->kill_and_wait());
    child_.reset();
  }

  int pid() const override { return child_ ? child_->pid() : 0; }
  std::string last_words() const override { return printable(trim(tail_)); }

 private:
  static constexpr size_t max_line = 8192;
  static constexpr size_t tail_lines = 8;

  /// A container engine accepts connections before the server does, so only a response counts.
  enum class Door { closed, silent, answered };
  Task<Door> knock(std::stop_token stop) const {
    net::Transfer transfer({.url = root_, .path = {.proxy = "none"}});
    if (co_await transfer.status(std::move(stop), Clock::now() + 2s)) co_return Door::answered;
    co_return transfer.was_sent() ? Door::silent : Door::closed;
  }

  void exited(int status) {
    errors_.finish();
    ended_ = {ErrorCode::unavailable, "it " + process::describe_exit(status), last_words()};
    if (is_open_) events_.on_closed(*ended_);
  }

  void keep(std::string_view line) {
    events_.on_log("stderr", line);
    tail_.append(line).push_back('\n');
    if (std::cmp_greater(std::ranges::count(tail_, '\n'), tail_lines)) tail_.erase(0, tail_.find('\n') + 1);
  }

  process::Command command_;
  net::Url root_;
  Events events_;
  std::unique_ptr<process::Child> child_;
  bool is_open_ = false;
  std::optional<Error> ended_;
  std::string tail_;
  mcp::LineFramer output_{[this](std::string_view line, bool /*too_long*/) { events_.on_log("stdout", line); }};
  mcp::LineFramer errors_{[this](std::string_view line, bool /*too_long*/) { keep(line); }};
};

}  // namespace

std::shared_ptr<Transport> launch_then_connect(process::Command command, net::Url url,
                                               std::shared_ptr<Transport> inner) {
  return std::make_shared<ListeningTransport>(std::move(command), std::move(url), std::move(inner));
}

std::shared_ptr<Transport> with_cleanup(std::shared_ptr<Transport> inner, process::Command cleanup) {
  return std::make_shared<CleanedTransport>(std::move(inner), std::move(cleanup));
}

}  // namespace mcphub::upstream
