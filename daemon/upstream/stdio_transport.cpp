#include "daemon/upstream/stdio_transport.h"

#include <fmt/format.h>

#include <deque>

#include <algorithm>
#include <climits>
#include "common/base/text.h"
#include "common/mcp/line_framer.h"
#include "common/process/child.h"
#include "common/process/launch.h"
#include "daemon/upstream/incoming.h"

namespace mcphub::upstream {
namespace {

constexpr Duration stop_grace = 1500ms;
constexpr size_t max_log_line = 8192;
constexpr size_t stderr_tail_bytes = 1500;
/// More than any pipe holds: what was written this many bytes ago has been read.
constexpr uint64_t pipe_capacity = 1U << 20U;

class StdioTransport final : public Transport, public std::enable_shared_from_this<StdioTransport> {
 public:
  StdioTransport(process::Command command, std::shared_ptr<const Limits> limits)
      : command_(std::move(command)), limits_(std::move(limits)) {}

  Task<Result<>> open(Events events, TimePoint /*deadline*/, std::stop_token /*stop*/) override {
    events_ = std::move(events);
    auto child = co_await process::Child::start(
        command_,
        {.on_stdout = [this](std::string_view bytes) { output_.feed(bytes, limits_->max_message); },
         .on_stderr = [this](std::string_view bytes) { read_errors(bytes); },
         .on_exit = [this](int status) { exited(status); },
         .on_stdout_end =
             [this] { spawn(await_exit(shared_from_this(), {ErrorCode::unavailable, "it has closed its output"})); }});
    if (!child) co_return fail(child.error());
    child_ = std::move(*child);
    co_return Result<>();
  }

  Result<> send(Outgoing message) override {
    if (closed_) return fail(ErrorCode::unavailable, "it is not running");
    // Answers and cancellations have room of their own, so that waiting calls cannot crowd them out.
    if (queued_bytes_ > limits_->max_message * (message.id == 0 ? 3 : 2) + pipe_capacity) {
      return fail(ErrorCode::unavailable, "it is not reading its input");
    }
    message.text += '\n';
    queued_bytes_ += message.text.size();
    (message.id == 0 ? urgent_ : requests_).push_back(std::move(message));
    // What one turn of the loop sends goes out in one write.
    if (!std::exchange(will_flush_, true)) post([self = shared_from_this()] { self->flush(); });
    return {};
  }

  Withdrawal withdraw(RequestId id) override {
    auto queued = std::ranges::find(requests_, id, &Outgoing::id);
    if (queued == requests_.end()) return Withdrawal::needs_notice;
    queued_bytes_ -= queued->text.size();
    requests_.erase(queued);
    return Withdrawal::unsent;
  }

  Task<> close(bool gently) override {
    if (child_) {
      flush();
      closed_ = true;
      co_await (gently ? child_->stop(stop_grace) : child_->kill_and_wait());
    }
    events_ = {};
    child_.reset();
  }

  int pid() const override { return child_ ? child_->pid() : 0; }
  bool is_http() const override { return false; }

  std::string last_words() const override {
    const size_t cut = stderr_tail_.size() - std::min(stderr_tail_.size(), stderr_tail_bytes);
    return (cut > 0 ? "..." : "") + printable(trim(std::string_view(stderr_tail_).substr(cut)));
  }

 private:
  /// Moves whole messages into `current_`: one, or a few small ones. Those can no longer be withdrawn.
  void take_next() {
    current_ = std::string();
    current_written_ = 0;
    while (!starts_.empty() && starts_.front().second + pipe_capacity < written_) starts_.pop_front();
    while (!urgent_.empty() || !requests_.empty()) {
      auto& queue = urgent_.empty() ? requests_ : urgent_;
      Outgoing& next = queue.front();
      if (!current_.empty() && current_.size() + next.text.size() > PIPE_BUF) return;
      if (next.id != 0) starts_.emplace_back(next.id, written_ + current_.size());
      queued_bytes_ -= next.text.size();
      current_.empty() ? current_ = std::move(next.text) : current_ += next.text;
      queue.pop_front();
    }
  }

  void flush() {
    while (!closed_) {
      if (current_written_ == current_.size()) take_next();
      if (current_.empty()) break;
      auto count = child_->write(std::string_view(current_).substr(current_written_));
      if (!count || *count == 0)
        return spawn(count ? await_room(shared_from_this()) : await_exit(shared_from_this(), count.error()));
      current_written_ += *count;
      written_ += *count;
    }
    will_flush_ = false;
  }

  static Task<> await_room(std::shared_ptr<StdioTransport> self) {
    if (!self->closed_) co_await self->child_->writable();
    self->flush();
  }

  /// A closed pipe is nearly always the first sign of an exit, whose status says more.
  static Task<> await_exit(std::shared_ptr<StdioTransport> self, Error error) {
    co_await sleep_for(1s);
    if (!self->ending_) co_await end(self, std::move(error));
  }

  void exited(int status) {
    output_.finish();
    errors_.finish();
    spawn(end(shared_from_this(), {ErrorCode::unavailable, "it " + process::describe_exit(status), last_words()}));
  }

  static Task<> end(std::shared_ptr<StdioTransport> self, Error error) {
    if (std::exchange(self->ending_, true) || !self->child_) co_return;
    const bool input_open = !self->closed_;
    // What is still in the pipe was never read, provided that no descendant is left to read it.
    if (input_open && self->child_->unread_input() > 0) co_await self->child_->kill_and_wait();
    if (!self->child_) co_return;
    const uint64_t read = self->written_ - (self->closed_ ? 0 : self->child_->unread_input());
    self->closed_ = true;
    for (const auto& [id, start] : self->starts_) {
      if (start >= read) self->events_.on_failure(id, {error, false});
    }
    for (const Outgoing& request : std::exchange(self->requests_, {}))
      self->events_.on_failure(request.id, {error, false});
    self->events_.on_closed(error);
  }

  void read_errors(std::string_view bytes) {
    stderr_tail_ += bytes;
    if (stderr_tail_.size() > 2 * stderr_tail_bytes) stderr_tail_.erase(0, stderr_tail_.size() - stderr_tail_bytes - 1);
    errors_.feed(bytes, max_log_line);
  }

  void read_line(std::string_view line, bool too_long) {
    line = trim(line);
    if (line.empty()) return;
    if (!line.contains('{')) return events_.on_log("stdout", line.substr(0, max_log_line));
    auto message = too_long ? fail(too_large(*limits_)) : read_from_server(line, *limits_);
    // A banner that lacks its newline runs into the next message, and may have braces of its own.
    size_t start = 0;
    for (int tries = 0; !message && !too_long && tries < 16; ++tries) {
      start = line.find("{\"", start + 1);
      if (start == std::string_view::npos || mcp::salvage_response_id(line)) break;
      if (auto rest = read_from_server(line.substr(start), *limits_)) {
        events_.on_log("stdout", line.substr(0, start));
        message = std::move(rest);
      }
    }
    if (message) return events_.on_message(std::move(*message), 0);
    events_.on_log("stdout", line.substr(0, max_log_line));
    if (auto id = mcp::salvage_response_id(line)) events_.on_failure(*id, {message.error()});
  }

  process::Command command_;
  std::shared_ptr<const Limits> limits_;
  Events events_;
  std::unique_ptr<process::Child> child_;
  bool closed_ = false;
  bool ending_ = false;

  std::deque<Outgoing> urgent_;
  std::deque<Outgoing> requests_;
  size_t queued_bytes_ = 0;
  std::string current_;
  size_t current_written_ = 0;
  bool will_flush_ = false;
  uint64_t written_ = 0;
  std::deque<std::pair<RequestId, uint64_t>> starts_;  ///< Where in the input each recent request begins.

  mcp::LineFramer output_{[this](std::string_view line, bool too_long) { read_line(line, too_long); }};
  mcp::LineFramer errors_{[this](std::string_view line, bool too_long) {
    constexpr size_t edge = mcp::LineFramer::kept_edge;
    events_.on_log("stderr", too_long ? fmt::format("{} [...] {}", line.substr(0, edge), line.substr(edge)) : line);
  }};
  std::string stderr_tail_;
};

}  // namespace

std::shared_ptr<Transport> make_stdio_transport(process::Command command, std::shared_ptr<const Limits> limits) {
  return std::make_shared<StdioTransport>(std::move(command), std::move(limits));
}

}  // namespace mcphub::upstream
