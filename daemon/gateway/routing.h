#pragma once

#include "daemon/gateway/call.h"
#include "daemon/gateway/claims.h"

namespace mcphub::gateway {

/// Finds the server of a request about a tool, a prompt or a resource, and what that is called there.
std::optional<Verdict> resolve(Call& call, const Claims& claims);

/// What the caller may not use looks as if it did not exist.
std::optional<Verdict> authorize(const Call& call);

/// Refuses arguments that the hub and the server could read differently, and works out the headers that mirror them.
std::optional<Verdict> validate(Call& call);

}  // namespace mcphub::gateway
