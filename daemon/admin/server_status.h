#pragma once

#include "daemon/admin/method.h"
#include "mcphub/v1/servers.pb.h"

namespace mcphub::admin {

/// What the record alone tells.
void describe_record(const store::v1::Server& record, v1::ServerStatus& status);

/// Fails if there is no such server.
Result<> describe_server(const Hub& hub, std::string_view name, v1::ServerStatus& status);

/// What the server runs or would run. Values that the user typed for its environment and headers are left out.
void describe_plan(const store::v1::Server& record, const registry::Launch& launch, v1::Plan& plan);

void describe_input(const registry::Input& input, v1::Input& into);

void describe_changes(const std::vector<store::Change>& changes, google::protobuf::RepeatedPtrField<v1::Change>& into);

}  // namespace mcphub::admin
