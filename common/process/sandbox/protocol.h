#pragma once

#include <string_view>

/// The helper is started as `mcp-sandbox NET PORT NFT BWRAP OPTIONS... -- COMMAND...`. PORT is one of the sandbox's
/// loopback that the machine's leads to, or 0. NFT is `-` where the grant needs none.
namespace mcphub::process::sandbox {

/// The command's variables come under this prefix, so that none steers what runs outside the sandbox.
inline constexpr std::string_view variable_prefix = "MCPHUB_INSIDE_";

/// On stderr, before a destination that was refused.
inline constexpr std::string_view refusal_prefix = "mcp-sandbox: refused a connection to ";

}  // namespace mcphub::process::sandbox
