#pragma once

#include "cli/hosts/variables.h"
#include "mcphub/v1/servers.pb.h"

namespace mcphub::cli {

/// Reads a server's entry in any host's shape. The error says why the hub cannot take it.
Result<v1::HostEntry> read_server_entry(std::string_view entry, const Variables::Setting& setting);

}  // namespace mcphub::cli
