#pragma once

#include "cli/command.h"
#include "mcphub/v1/servers.pb.h"

/// The flags that `add` and `install` have in common.
namespace mcphub::cli {

/// `own`, then `--env` and the grants.
std::vector<Parameter> with_server_parameters(std::vector<Parameter> own);

Result<> read_server_parameters(const Invocation& invocation, google::protobuf::Map<std::string, std::string>& env,
                                v1::Grants& grants);

/// The values of `--header`.
Result<> read_headers(const Invocation& invocation, google::protobuf::RepeatedPtrField<v1::Remote::Header>& headers);

}  // namespace mcphub::cli
