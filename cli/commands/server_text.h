#pragma once

#include "cli/output.h"
#include "mcphub/v1/servers.pb.h"

/// How commands show a server.
namespace mcphub::cli {

/// `verb` is "Added" or "Installed".
void show_new_server(std::string_view verb, const v1::ServerStatus& server);

/// `npm:PACKAGE@VERSION`, a command's name or a remote's origin.
std::string source_and_version(const v1::ServerStatus& server);

/// Its sandbox and its grants, a line each.
void show_confinement(const v1::ServerStatus& server);

}  // namespace mcphub::cli
