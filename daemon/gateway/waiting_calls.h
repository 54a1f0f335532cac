#pragma once

#include "daemon/gateway/claims.h"
#include "daemon/policy/approvals.h"

namespace mcphub::gateway {

/// False if the call would no longer be put to anybody: the rules now allow or deny it, or its server is gone. Its
/// request stays in the store, and waits again if that changes back.
bool still_waits(const policy::QueuedCall& request, const Snapshot& snapshot, const Claims& claims);

}  // namespace mcphub::gateway
