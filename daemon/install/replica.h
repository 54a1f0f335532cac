#pragma once

#include <set>

#include "common/base/home.h"
#include "daemon/store/records.h"

/// Installs on one node of a cluster what another has installed.
namespace mcphub::install {

/// Stores what the others need to get the same files as this home has of the server's package.
Task<Result<>> share_pin(store::Store& store, Home home, store::v1::Server server);

/// Fetches the package into the folder that the record names, or its image into the engine. It fails unless that is
/// the same as was pinned. None of the server's code runs, unless its scripts are allowed.
Task<Result<>> replicate(store::Store& store, Home home, store::v1::Server server, size_t max_bundle,
                         std::stop_token stop);

/// Deletes the pins of all but those folders, and of installs that may still be under way.
Task<Result<>> sweep_pins(store::Store& store, std::set<std::string> folders);

}  // namespace mcphub::install
