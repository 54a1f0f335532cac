#pragma once

#include "cli/command.h"
#include "mcphub/v1/servers.pb.h"

/// What `add` and `install` have in common.
namespace mcphub::cli {

/// `own`, then `--env` and the grants.
std::vector<Parameter> with_server_parameters(std::vector<Parameter> own);

Result<> read_server_parameters(const Invocation& invocation, google::protobuf::Map<std::string, std::string>& env,
                                v1::Grants& grants);

std::string absolute_path(const std::string& path);

/// `verb` is "Added" or "Installed".
void show_new_server(std::string_view verb, const v1::ServerStatus& server);

/// The values of `--header`.
Result<> read_headers(const Invocation& invocation, google::protobuf::RepeatedPtrField<v1::Remote::Header>& headers);

/// `npm:PACKAGE@VERSION`, a command's name or a remote's origin.
std::string source_and_version(const v1::ServerStatus& server);

/// Its sandbox and its grants, a line each.
void show_confinement(const v1::ServerStatus& server);

/// The certificates of `--ca`, or nothing.
Result<std::string> read_ca(const Invocation& invocation);

}  // namespace mcphub::cli
