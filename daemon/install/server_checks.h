#pragma once

#include "common/base/result.h"
#include "daemon/supervisor/server_spec.h"

namespace mcphub::install {

/// Refuses a server whose name, command, environment, URL, headers, secrets or grants could not work.
Result<> check_server(const supervisor::ServerSpec& spec);

}  // namespace mcphub::install
