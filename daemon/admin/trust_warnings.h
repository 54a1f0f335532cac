#pragma once

#include "daemon/gateway/snapshot.h"
#include "daemon/supervisor/server_runner.h"

namespace mcphub::admin {

/// What `status` says of a server's sandbox and its definitions: codes and messages.
std::vector<std::pair<const char*, std::string>> trust_warnings(const gateway::Server& server,
                                                                const supervisor::ServerStatus& live);

}  // namespace mcphub::admin
