#pragma once

#include <optional>
#include <stop_token>
#include "common/base/task.h"
#include "common/process/command.h"
#include "common/process/mounts.h"

namespace mcphub::process {

/// What a sandboxed command may see and reach, beside the system and its own runtime.
struct Confinement {
  Forbidden forbidden;
  /// Folders of the hub's home. The first is read-only, and either may be empty.
  fs::path package;
  fs::path data;
  std::vector<fs::path> read;
  std::vector<fs::path> write;
  std::vector<fs::path> runtimes;  ///< Programs that it needs beside those that its command names.
  std::string net;
  uint16_t listening_port = 0;
  size_t max_memory = 0;
  size_t max_processes = 0;
};

/// The command that runs this one in a sandbox. It reads the file system, and so may block.
Result<Command> confine(Command command, const Confinement& confinement);

/// Makes a sandbox with that network and nothing in it. The error says why that cannot be done here.
Task<Result<>> try_sandbox(Forbidden forbidden, std::string net, std::stop_token stop);

/// The destination, if this line of a sandboxed command's stderr reports a refusal.
std::optional<std::string> refusal_in(std::string_view line);

}  // namespace mcphub::process
