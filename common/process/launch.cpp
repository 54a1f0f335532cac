#include "common/process/launch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

namespace mcphub::process {

Result<pid_t> launch(std::vector<std::string> argv, const Environment& environment,
                     const std::vector<int>& descriptors) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(fmt::format("{}={}", name, value));

  // Copies above the target numbers, so that placing one cannot overwrite another.
  const int count = static_cast<int>(descriptors.size());
  std::vector<Descriptor> copies;
  for (int descriptor : descriptors) {
    if (!copies.emplace_back(fcntl(descriptor, F_DUPFD_CLOEXEC, count)))
      return fail_system("could not run " + argv[0], errno);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < count; ++target)
    posix_spawn_file_actions_adddup2(&actions, copies[target].get(), target);
  posix_spawn_file_actions_addclosefrom_np(&actions, count);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  int error =
      posix_spawn(&pid, argv[0].c_str(), &actions, &attributes, as_c_array(argv).data(), as_c_array(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return fail_system("could not run " + argv[0], error);
  return pid;
}

Result<Pipe> make_pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return fail_system("could not make a pipe", errno);
  return Pipe{Descriptor(ends[0]), Descriptor(ends[1])};
}

std::string describe_exit(int status) {
  if (!WIFSIGNALED(status)) return fmt::format("exited with status {}", WEXITSTATUS(status));
  const char* name = sigabbrev_np(WTERMSIG(status));
  return fmt::format("was killed by signal {}{}", WTERMSIG(status),
                     name != nullptr ? fmt::format(" (SIG{})", name) : "");
}

}  // namespace mcphub::process
