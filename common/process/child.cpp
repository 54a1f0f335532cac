#include "common/process/child.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <csignal>

#include <algorithm>
#include "common/base/descriptor_room.h"
#include "common/process/keeper/protocol.h"
#include "common/process/launch.h"
#include "common/process/strays.h"

namespace mcphub::process {
namespace {

namespace asio = boost::asio;
using Stream = asio::posix::stream_descriptor;
using keeper::Report;

/// More lines than this in so many bytes are a flood, which is read in parts of that size.
constexpr size_t flood_read = 8192;
constexpr size_t flood_lines = 256;
constexpr int wide_pipe = 256 << 10;

Task<bool> wait_for(Stream& stream, Stream::wait_type what) {
  boost::system::error_code error;
  co_await stream.async_wait(what, asio::redirect_error(asio::use_awaitable, error));
  co_return !error;
}

Task<std::optional<Report>> read_report(Stream& control) {
  Report report{};
  for (;;) {
    ssize_t count = recv(control.native_handle(), &report, sizeof report, 0);
    if (count == sizeof report) co_return report;
    // A keeper that exits with a request unread causes one ECONNRESET, ahead of its last reports.
    if (count < 0 && errno == ECONNRESET) continue;
    if (count >= 0 || errno != EAGAIN || !co_await wait_for(control, Stream::wait_read)) co_return std::nullopt;
  }
}

void attach(Stream& stream, Descriptor descriptor) {
  stream.assign(descriptor.release());
  stream.non_blocking(true);
}

Error start_failure(const std::optional<Report>& report, const Command& command) {
  if (!report) return {ErrorCode::failed, "the keeper process ended at once"};
  if (report->kind == Report::chdir_failed) {
    return fail_system("could not enter the directory " + command.directory.string(), report->value).error();
  }
  if (report->kind == Report::fork_failed) return fail_system("could not create a process", report->value).error();
  Error error = fail_system("could not run " + command.argv[0], report->value).error();
  if (report->value == ENOENT) error.cause = "its interpreter was not found";
  return error;
}

}  // namespace

struct Child::State {
  Events events;
  Stream input{event_loop()};
  Stream output{event_loop()};
  Stream errors{event_loop()};
  Stream control{event_loop()};
  std::string mark = new_mark();
  pid_t keeper = 0;
  pid_t pid = 0;
  bool abandoned = false;
  bool exited = false;
  bool gone = false;
  bool is_widened = false;
  Stream* flooding = nullptr;
  Signal ended;

  /// Hands on one read's worth. Gives what `read` gave.
  ssize_t deliver(Stream& stream) {
    static std::array<char, 65536> buffer;
    ssize_t count = read(stream.native_handle(), buffer.data(), &stream == flooding ? flood_read : buffer.size());
    if (count <= 0) return count;
    const std::string_view bytes(buffer.data(), static_cast<size_t>(count));
    // A server with large results gets a larger pipe. Not every one does, since a user's pipes share one allowance.
    if (bytes.size() == buffer.size() && &stream == &output && !std::exchange(is_widened, true))
      fcntl(stream.native_handle(), F_SETPIPE_SZ, wide_pipe);
    if (flooding == &stream) flooding = nullptr;
    if (std::cmp_greater(std::ranges::count(bytes.substr(0, flood_read), '\n'), flood_lines)) flooding = &stream;
    const auto& handler = &stream == &output ? events.on_stdout : events.on_stderr;
    if (!abandoned && handler) handler(bytes);
    return count;
  }

  static void pump(const std::shared_ptr<State>& self, Stream& stream) {
    stream.async_wait(Stream::wait_read, [self, &stream](boost::system::error_code error) {
      if (error || self->exited) return;
      const TimePoint began = Clock::now();
      const ssize_t count = self->deliver(stream);
      if (count > 0 && self->flooding == &stream) return spawn(rest(self, stream, Clock::now() - began));
      if (count > 0 || (count < 0 && errno == EAGAIN)) return pump(self, stream);
      if (&stream == &self->output && !self->abandoned && self->events.on_stdout_end) self->events.on_stdout_end();
    });
  }

  /// A flood of short lines gets a fifth of the loop's time at most. The full pipe then slows its writer.
  static Task<> rest(std::shared_ptr<State> self, Stream& stream, Clock::duration worked) {
    co_await sleep_for(std::chrono::ceil<Duration>(4 * worked));
    if (!self->exited) pump(self, stream);
  }

  void finish(int status) {
    if (std::exchange(exited, true)) return;
    // Bounded by the largest pipe, since a descendant may still be writing.
    for (Stream* stream : {&errors, &output}) {
      for (int reads = 0; reads < 128 && deliver(*stream) > 0;) ++reads;
      stream->close();
    }
    if (!abandoned && pid != 0) events.on_exit(status);
  }

  static Task<> watch(std::shared_ptr<State> self) {
    while (auto report = co_await read_report(self->control)) self->finish(report->value);
    // The socket ends only as the keeper does, so this wait is short.
    co_await run_blocking([keeper = self->keeper, mark = self->mark] {
      siginfo_t end{};
      waitid(P_PID, keeper, &end, WEXITED | WNOWAIT);
      if (end.si_code != CLD_EXITED || end.si_status != 0) kill_strays(mark, keeper);
      waitpid(keeper, nullptr, 0);
    });
    self->finish(SIGKILL);
    self->gone = true;
    self->ended.notify();
  }

  Task<bool> wait_until_gone(TimePoint deadline) {
    while (!gone && co_await ended.wait(deadline)) {
    }
    co_return gone;
  }
};

Task<Result<std::unique_ptr<Child>>> Child::start(Command command, Events events) {
  auto program = find_program(command);
  if (!program) co_return fail(program.error());
  auto state = std::make_shared<State>(std::move(events));
  {
    std::array<Result<Pipe>, 3> pipes{make_pipe(), make_pipe(), make_pipe()};
    for (const auto& pipe : pipes) {
      if (!pipe) co_return fail(pipe.error());
    }
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
      co_return fail_system("could not make a socket", errno);
    }
    Descriptor ours(ends[0]);
    Descriptor theirs(ends[1]);
    if (!is_room_for(ends[1], DescriptorUse::server))
      co_return fail_system("could not start " + command.argv[0], EMFILE);

    std::vector<std::string> argv{installed_file("libexec/mcphub/mcp-keeper"), command.directory, *program};
    argv.insert(argv.end(), command.argv.begin(), command.argv.end());
    command.environment[mark_variable] = state->mark;
    auto keeper =
        launch(std::move(argv), command.environment,
               {pipes[0]->read_end.get(), pipes[1]->write_end.get(), pipes[2]->write_end.get(), theirs.get()});
    if (!keeper) co_return fail(keeper.error());
    state->keeper = *keeper;
    attach(state->input, std::move(pipes[0]->write_end));
    attach(state->output, std::move(pipes[1]->read_end));
    attach(state->errors, std::move(pipes[2]->read_end));
    attach(state->control, std::move(ours));
  }
  auto report = co_await read_report(state->control);
  spawn(State::watch(state));
  if (!report || report->kind != Report::started) {
    state->abandoned = true;
    co_return fail(start_failure(report, command));
  }
  state->pid = report->value;
  State::pump(state, state->output);
  State::pump(state, state->errors);
  co_return std::unique_ptr<Child>(new Child(state));
}

Child::~Child() {
  state_->abandoned = true;
  close_input();
  kill();
}

void Child::close_input() {
  boost::system::error_code ignored;
  state_->input.close(ignored);
}

pid_t Child::pid() const {
  return state_->exited ? 0 : state_->pid;
}

Result<size_t> Child::write(std::string_view bytes) {
  ssize_t count = ::write(state_->input.native_handle(), bytes.data(), bytes.size());
  if (count >= 0) return count;
  if (errno == EAGAIN) return 0;
  return fail_system("it has closed its input", errno);
}

Task<> Child::writable() {
  auto state = state_;
  co_await wait_for(state->input, Stream::wait_write);
}

size_t Child::unread_input() const {
  int count = 0;
  return ioctl(state_->input.native_handle(), FIONREAD, &count) == 0 ? count : 0;
}

Task<> Child::stop(Duration grace) {
  auto state = state_;
  close_input();
  if (co_await state->wait_until_gone(Clock::now() + grace)) co_return;
  send(state->control.native_handle(), "T", 1, MSG_NOSIGNAL);
  if (co_await state->wait_until_gone(Clock::now() + grace)) co_return;
  co_await kill_and_wait();
}

Task<> Child::kill_and_wait() {
  auto state = state_;
  kill();
  // A process in uninterruptible sleep can outlast SIGKILL. The keeper stays with it.
  co_await state->wait_until_gone(Clock::now() + 10s);
}

void Child::kill() {
  if (state_->gone) return;
  shutdown(state_->control.native_handle(), SHUT_WR);
  if (!state_->exited) ::kill(state_->keeper, SIGCONT);
}

Task<Result<int>> run_to_end(Command command, Child::Events events, TimePoint deadline, std::stop_token stop) {
  std::optional<int> status;
  Signal exited;
  events.on_exit = [&](int wait_status) {
    status = wait_status;
    exited.notify();
  };
  const std::string name = command.argv[0];
  auto child = co_await Child::start(std::move(command), std::move(events));
  if (!child) co_return fail(child.error());
  (*child)->close_input();
  while (!status && co_await exited.wait(deadline, stop)) {
  }
  std::optional<int> own_status = status;
  co_await (*child)->stop(0ms);
  if (own_status) co_return *own_status;
  co_return fail(ErrorCode::cancelled, name + (stop.stop_requested() ? " was interrupted" : " took too long"));
}

}  // namespace mcphub::process
