#pragma once

#include <string>
#include <vector>

#include "cli/hub_client.h"

namespace mcphub::cli {

/// Starts the hub of the client's home in the background, unless one runs, and returns once it answers.
/// True if this call started it, which is when `daemon_arguments` count.
Result<bool> ensure_hub(const HubClient& client, const std::vector<std::string>& daemon_arguments = {});

Error hub_not_running(const Home& home);

/// Runs `mcphubd` in the background, and gives what it says once it is ready.
Result<std::string> start_daemon(const Home& home, std::vector<std::string> argv);

}  // namespace mcphub::cli
