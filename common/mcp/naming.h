#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace mcphub::mcp {

inline constexpr size_t max_public_name = 50;

/// Refuses what is not 1 to 64 lower-case letters, digits and `-`, with a letter or digit first.
Result<> check_server_name(std::string_view name);

/// The nearest legal server name: `My Server` gives `my-server`.
std::string to_server_name(std::string_view text);

/// What hosts call a server's tool or prompt: `SERVER__NAME`, in `[A-Za-z0-9_-]` and at most 50 characters.
/// One that does not fit ends in a hash of both names, so it never depends on what else is installed.
std::string public_name(std::string_view server, std::string_view name);

}  // namespace mcphub::mcp
