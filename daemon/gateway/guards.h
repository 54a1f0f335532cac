#pragma once

#include "daemon/gateway/call.h"
#include "daemon/policy/limits.h"

namespace mcphub::gateway {

/// The phases that judge a resolved call by its arguments, the rules and the limits.

/// Refuses a tool or a prompt that waits for a review, or that screening blocks.
std::optional<Verdict> check_definition(Call& call, const Route& route);

/// Refuses arguments that break the tool's schema, hold the hub's mask, or could be read differently by the hub and
/// the server; and works out the headers that mirror them.
Task<std::optional<Verdict>> validate(Call& call);

/// Sets the call's decision, and refuses what is denied.
std::optional<Verdict> authorize(Call& call);

/// Refuses a call that would pass a limit. With `charge` one that would not is counted.
std::optional<Verdict> check_limits(Call& call, policy::Limits& limits, bool charge);

}  // namespace mcphub::gateway
