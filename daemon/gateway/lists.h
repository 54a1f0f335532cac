#pragma once

#include "daemon/gateway/call.h"
#include "daemon/gateway/claims.h"
#include "daemon/supervisor/supervisor.h"

namespace mcphub::gateway {

/// Answers for tools, prompts and templates from the stored directories, in one page. Nothing for any other method.
std::optional<Verdict> list_stored(const Call& call, Claims& claims);

/// Asks each server for its next page of resources. Where servers are combined, one that fails or misses the
/// `list-timeout` is left out.
Task<Verdict> list_resources(const Call& call, Snapshots& snapshots, supervisor::Supervisor& supervisor,
                             Claims& claims);

}  // namespace mcphub::gateway
