#pragma once

#include "common/base/home.h"
#include "common/process/confinement.h"
#include "daemon/supervisor/server_spec.h"

namespace mcphub::supervisor {

/// From a server's grants to its sandbox.

/// Whether it runs under bubblewrap. A container has its engine's confinement.
bool is_sandboxed(const store::v1::Server& server);

process::Forbidden forbidden_to(const store::v1::Grants& grants, const Home& home);

/// Refuses what may not be granted, and notes where each path leads that has no such note yet.
Result<> settle_grants(store::v1::Server& server, const Home& home);

/// Puts an instance's command into its sandbox. `server` is filled in. It may block.
Result<process::Command> sandboxed(process::Command command, const store::v1::Server& server,
                                   const store::ServerSettings& settings, const Home& home, const fs::path& data);

}  // namespace mcphub::supervisor
