#pragma once

#include "daemon/gateway/call.h"
#include "daemon/gateway/claims.h"

namespace mcphub::gateway {

/// Finds the server of a request about a tool, a prompt or a resource, and what that is called there.
std::optional<Verdict> resolve(Call& call, const Claims& claims);

/// What the caller may never use looks as if it did not exist.
std::optional<Verdict> conceal(Call& call);

}  // namespace mcphub::gateway
