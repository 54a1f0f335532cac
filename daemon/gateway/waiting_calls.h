#pragma once

#include "daemon/gateway/snapshot.h"
#include "daemon/policy/approvals.h"

namespace mcphub::gateway {

/// A request keeps this much of a name or a URI.
inline constexpr size_t most_of_a_queued_subject = 8192;

/// False only if the call would surely no longer be put to anybody: the rules now allow or deny it, or its server is
/// gone. Its request stays in the store while there is room, and waits again if that changes back.
bool still_waits(const policy::QueuedCall& request, const Snapshot& snapshot);

}  // namespace mcphub::gateway
