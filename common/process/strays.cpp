#include "common/process/strays.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <csignal>
#include <thread>

#include "common/base/clock.h"
#include "common/base/crypto.h"
#include "common/process/keeper/process_table.h"

namespace mcphub::process {
namespace {

std::string home_mark;

bool is_marked(pid_t pid, const std::string& entry_start) {
  auto environment = read_file(fmt::format("/proc/{}/environ", pid));
  return environment && (environment->starts_with(entry_start) || environment->contains('\0' + entry_start));
}

}  // namespace

void adopt_home(const fs::path& home) {
  // The inode tells this home from one at the same path in another container.
  struct stat folder = {};
  stat(home.c_str(), &folder);
  home_mark = hex(sha256(fmt::format("{}:{}", folder.st_dev, folder.st_ino))).substr(0, 16) + ".";
  kill_strays(home_mark, -1);
}

std::string new_mark() {
  return home_mark + hex(random_bytes(8));
}

void kill_strays(std::string_view mark, pid_t session) {
  const std::string entry_start = fmt::format("{}={}", mark_variable, mark);
  // A stray may fork between the look and the kill, so look until none is found.
  for (int round = 0; round < 100; ++round) {
    bool found = false;
    for (const ProcessEntry& process : read_process_table()) {
      if (process.zombie || process.pid == getpid()) continue;
      if (process.session == session || is_marked(process.pid, entry_start)) found |= kill(process.pid, SIGKILL) == 0;
    }
    if (!found) return;
    std::this_thread::sleep_for(5ms);
  }
}

}  // namespace mcphub::process
