#pragma once

#include "daemon/gateway/call.h"
#include "daemon/supervisor/server_runner.h"

namespace mcphub::gateway {

/// Sends the call, and answers the server's questions for roots with the caller's project. Other questions are left
/// for the host.
Task<upstream::Answer> call_in_project(supervisor::Lease& lease, Call& call);

}  // namespace mcphub::gateway
