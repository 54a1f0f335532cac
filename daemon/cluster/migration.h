#pragma once

#include "daemon/cluster/parts.h"
#include "mcphub/v1/cluster.pb.h"

namespace mcphub::cluster {

/// Whether the home has a single hub's state that has not been copied into a cluster.
Task<Result<bool>> is_unmigrated(store::NodeStore& store);

/// Copies that state into a cluster that has none, all or nothing, and makes this node the home of all.
Task<Result<>> migrate(Parts& parts, const identity::Vault& vault, v1::MigrateResponse& report);

}  // namespace mcphub::cluster
