#pragma once

#include "daemon/gateway/call.h"

namespace mcphub::gateway {

/// Labels a reply that may be a prompt injection as untrusted, or withholds it; and notes that for the record.
Task<> screen(Call& call, Verdict& verdict);

}  // namespace mcphub::gateway
