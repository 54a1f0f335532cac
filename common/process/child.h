#pragma once

#include <sys/types.h>

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "common/base/loop.h"
#include "common/base/result.h"
#include "common/process/command.h"

namespace mcphub::process {

/// A running program with piped standard streams, under a keeper (see keeper/main.cpp). No descendant outlives the
/// program, this object or this process. Event-loop thread only.
class Child {
 public:
  /// Called on later turns of the loop, and never after the `Child` is destroyed.
  struct Events {
    std::function<void(std::string_view bytes)> on_stdout;
    std::function<void(std::string_view bytes)> on_stderr;
    /// The program has exited, and all that it wrote has been delivered. Descendants may be left for a moment.
    std::function<void(int wait_status)> on_exit;
    /// May be empty. It also comes shortly before most exits.
    std::function<void()> on_stdout_end;
  };

  /// A failure names its step.
  static Task<Result<std::unique_ptr<Child>>> start(Command command, Events events);

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const;

  /// Writes as much as the pipe takes at once, which may be nothing. Fails once the program has closed its input.
  Result<size_t> write(std::string_view bytes);

  /// Waits until `write` has something new to say.
  Task<> writable();

  /// How many of the bytes written the program has not read. Also known after its exit.
  size_t unread_input() const;

  void close_input();

  /// Closes the input, then sends SIGTERM, then SIGKILL, with `grace` between the steps. Ends when the program and
  /// all its descendants are gone.
  Task<> stop(Duration grace);

  /// Sends SIGKILL to the program and all its descendants.
  void kill();

  /// `kill`, and waits until they are gone.
  Task<> kill_and_wait();

 private:
  struct State;
  explicit Child(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// Runs a program with no input to its end, and gives its wait status. `stop` or the deadline kills it, and then the
/// error is `cancelled`.
Task<Result<int>> run_to_end(Command command, Child::Events events, TimePoint deadline, std::stop_token stop);

}  // namespace mcphub::process
