#pragma once

#include <sys/types.h>

#include <vector>

#include "common/base/files.h"
#include "common/base/result.h"
#include "common/process/command.h"

namespace mcphub::process {

/// Starts `argv[0]`, a full path, in a session of its own and with default signal handling. It gets `descriptors`
/// as its 0, 1, 2 and so on, and no others. Nothing watches it: servers are started with `Child`.
Result<pid_t> launch(std::vector<std::string> argv, const Environment& environment,
                     const std::vector<int>& descriptors);

struct Pipe {
  Descriptor read_end;
  Descriptor write_end;
};
Result<Pipe> make_pipe();

/// "exited with status 1" or "was killed by signal 9 (SIGKILL)", for a wait status.
std::string describe_exit(int status);

}  // namespace mcphub::process
