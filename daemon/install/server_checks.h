#pragma once

#include "common/base/result.h"
#include "mcphub/store/v1/records.pb.h"

namespace mcphub::install {

/// Refuses a server whose name, command, environment, URL, headers or grants could not work.
Result<> check_server(const store::v1::Server& server);

}  // namespace mcphub::install
