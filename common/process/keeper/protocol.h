#pragma once

#include <cstdint>

/// What the hub and a keeper say on the packet socket between them. The keeper is started as
/// `mcp-keeper DIRECTORY PROGRAM ARGV0 ARGS...`. Any packet from the hub asks for SIGTERM to all descendants;
/// the end of the socket, which is also how the hub's death shows, asks for SIGKILL.
namespace mcphub::process::keeper {

inline constexpr int control_fd = 3;

struct Report {
  enum Kind : int32_t {
    started,      ///< `value` is the child's pid.
    fork_failed,  ///< `value` is an errno, as in the next two.
    chdir_failed,
    exec_failed,
    exited,  ///< `value` is the child's wait status.
  };
  Kind kind;
  int32_t value;
};

}  // namespace mcphub::process::keeper
