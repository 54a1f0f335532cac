#pragma once

#include "daemon/admin/method.h"
#include "mcphub/v1/servers.pb.h"

namespace mcphub::admin {

/// What the record alone tells.
void describe_record(const store::v1::Server& record, v1::ServerStatus& status);

/// Fails if there is no such server.
Result<> describe_server(const Hub& hub, std::string_view name, v1::ServerStatus& status);

}  // namespace mcphub::admin
