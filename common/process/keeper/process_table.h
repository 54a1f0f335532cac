#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <string>
#include <string_view>
#include <vector>

namespace mcphub::process {

struct ProcessEntry {
  pid_t pid = 0;
  pid_t parent = 0;
  pid_t session = 0;
  bool zombie = false;
};

/// Every process that /proc shows.
inline std::vector<ProcessEntry> read_process_table() {
  std::vector<ProcessEntry> table;
  DIR* folder = opendir("/proc");
  if (folder == nullptr) return table;
  while (const dirent* entry = readdir(folder)) {
    std::string name = entry->d_name;
    ProcessEntry process;
    if (std::from_chars(name.data(), name.data() + name.size(), process.pid).ec != std::errc{}) continue;
    int file = openat(dirfd(folder), (name + "/stat").c_str(), O_RDONLY | O_CLOEXEC);
    if (file < 0) continue;
    std::array<char, 512> buffer{};
    ssize_t count = read(file, buffer.data(), buffer.size());
    close(file);
    // The line is "PID (NAME) STATE PARENT GROUP SESSION ...", and NAME may hold anything.
    std::string_view line(buffer.data(), count > 0 ? count : 0);
    size_t name_end = line.rfind(')');
    if (name_end == std::string_view::npos || name_end + 4 >= line.size()) continue;
    process.zombie = line[name_end + 2] == 'Z';
    pid_t group = 0;
    const char* at = &line[name_end + 3];
    for (pid_t* field : {&process.parent, &group, &process.session})
      at = std::from_chars(at + 1, line.end(), *field).ptr;
    table.push_back(process);
  }
  closedir(folder);
  return table;
}

}  // namespace mcphub::process
