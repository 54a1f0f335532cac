#pragma once

#include "common/base/home.h"
#include "mcphub/store/v1/records.pb.h"
#include "registry/fetch/tool.h"

namespace mcphub::install {

/// The options for fetching that server's package into `folder`. Unless the server is to have no sandbox, its install
/// scripts and builds get one too. `server` must outlive them, and learns which Python its environment has.
registry::FetchOptions fetch_options_for(store::v1::Server& server, registry::FetchOptions options, const Home& home,
                                         const fs::path& folder);

}  // namespace mcphub::install
