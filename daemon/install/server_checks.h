#pragma once

#include "common/base/result.h"
#include "daemon/install/approved_sources.h"
#include "daemon/supervisor/server_spec.h"

namespace mcphub::install {

/// Refuses a server whose name, command, environment, URL, headers, secrets or grants could not work, and an added
/// one that is not approved.
Result<> check_server(const supervisor::ServerSpec& spec, const ApprovedSources& approved);

}  // namespace mcphub::install
