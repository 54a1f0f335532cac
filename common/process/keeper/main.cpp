// mcp-keeper: the parent of one child of the hub. As a subreaper it inherits every orphaned descendant, so none
// escapes by forking or by setsid. It ends them all when the child exits or the hub is gone, and then exits.

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <cerrno>
#include <chrono>
#include <csignal>
#include <map>

#include "common/process/keeper/process_table.h"
#include "common/process/keeper/protocol.h"

namespace mcphub::process::keeper {
namespace {

using Clock = std::chrono::steady_clock;

/// How long the descendants of an exited child have between SIGTERM and SIGKILL.
constexpr std::chrono::milliseconds straggler_grace{500};

void report(Report message) {
  send(control_fd, &message, sizeof message, MSG_NOSIGNAL);
}

void signal_descendants(int signal) {
  std::multimap<pid_t, pid_t> children;
  for (const ProcessEntry& process : read_process_table()) children.emplace(process.parent, process.pid);
  std::vector<pid_t> parents{getpid()};
  while (!parents.empty()) {
    auto [first, last] = children.equal_range(parents.back());
    parents.pop_back();
    for (auto child = first; child != last; ++child) {
      kill(child->second, signal);
      kill(child->second, SIGCONT);
      parents.push_back(child->second);
    }
    children.erase(first, last);
  }
}

[[noreturn]] void become_child(char** argv, pid_t keeper, int failures) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != keeper) _exit(127);
  // In a group of its own, the child's `kill 0` spares the keeper.
  setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  Report failure{Report::chdir_failed};
  if (chdir(argv[1]) == 0) {
    execvp(argv[2], argv + 3);
    failure.kind = Report::exec_failed;
  }
  failure.value = errno;
  _exit(write(failures, &failure, sizeof failure) < 0 ? 126 : 127);
}

Report start_child(char** argv) {
  std::array<int, 2> failures{};
  pid_t keeper = getpid();
  pid_t child = pipe2(failures.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) return {Report::fork_failed, errno};
  if (child == 0) become_child(argv, keeper, failures[1]);
  close(failures[1]);
  Report outcome{Report::started, child};
  if (read(failures[0], &outcome, sizeof outcome) > 0) waitpid(child, nullptr, 0);
  close(failures[0]);
  return outcome;
}

void watch(pid_t child, int signals) {
  std::array<pollfd, 2> events{{{signals, POLLIN}, {control_fd, POLLIN}}};
  Clock::time_point kill_at = Clock::time_point::max();
  auto wind_down = [&] {
    signal_descendants(SIGTERM);
    kill_at = std::min(kill_at, Clock::now() + straggler_grace);
  };
  for (;;) {
    poll(events.data(), events.size(), kill_at == Clock::time_point::max() ? -1 : 10);
    signalfd_siginfo caught{};
    if (events[0].revents != 0 && read(signals, &caught, sizeof caught) > 0 && caught.ssi_signo == SIGTERM) wind_down();
    if (events[1].revents != 0) {
      char request = 0;
      if (read(control_fd, &request, 1) > 0) {
        signal_descendants(SIGTERM);
      } else {
        events[1].fd = -1;
        kill_at = Clock::now();
      }
    }
    bool child_exited = false;
    int status = 0;
    pid_t reaped = 0;
    while ((reaped = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
      if (reaped != child) continue;
      report({Report::exited, status});
      child_exited = true;
    }
    if (reaped < 0) return;
    if (child_exited) wind_down();
    if (Clock::now() >= kill_at) signal_descendants(SIGKILL);
  }
}

int run(char** argv) {
  fcntl(control_fd, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  int signals = signalfd(-1, &all, SFD_CLOEXEC);
  Report outcome = signals < 0 ? Report{Report::fork_failed, errno} : start_child(argv);
  // Only the child may hold the pipes, so that their ends mean what the hub takes them to mean.
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) close(stream);
  report(outcome);
  if (outcome.kind == Report::started) watch(outcome.value, signals);
  return 0;
}

}  // namespace
}  // namespace mcphub::process::keeper

int main(int argc, char** argv) {
  return argc < 4 ? 2 : mcphub::process::keeper::run(argv);
}
