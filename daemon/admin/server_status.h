#pragma once

#include "daemon/admin/method.h"
#include "mcphub/v1/servers.pb.h"

namespace mcphub::admin {

/// What the record alone tells.
void describe_record(const store::v1::Server& record, v1::ServerStatus& status);

/// As the caller has it. Fails if there is no such server.
Result<> describe_server(const Context& context, std::string_view name, v1::ServerStatus& status);

/// Nothing unless the version was withdrawn from its registry.
Task<std::optional<v1::Warning>> withdrawal_warning(Hub& hub, store::v1::Origin origin);

/// What the server runs or would run. Values that the user typed for its environment and headers are left out.
void describe_plan(const store::v1::Server& record, const registry::Launch& launch, v1::Plan& plan);

void describe_input(const registry::Input& input, v1::Input& into);

void describe_changes(const std::vector<store::Change>& changes, google::protobuf::RepeatedPtrField<v1::Change>& into);

/// To a member, a server of which they may see nothing is none.
bool knows_server(const Context& context, const std::string& name);

/// Starts the user's instance of a personal server, and ends when what it lists is in force.
Task<Result<>> list_for(Hub& hub, std::string server, std::string user, std::stop_token stop);

}  // namespace mcphub::admin
