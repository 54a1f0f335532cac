#pragma once

#include "common/base/home.h"
#include "daemon/store/store.h"

namespace mcphub::install {

/// The data directories that no instance will use again.

/// Deletes those of legacy sessions that the store no longer has.
Task<> sweep_session_data(const Home& home, store::Store& store);

/// Renames a removed user's to `_removed-USER-TIME`, so that a later user of that name does not inherit them.
Task<Result<>> set_user_data_aside(const Home& home, std::string user);

}  // namespace mcphub::install
