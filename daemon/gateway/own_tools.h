#pragma once

#include "daemon/gateway/call.h"

namespace mcphub::gateway {

/// The tools that the hub serves itself. No server's tool has such a name where servers are combined.
namespace own_tool {
inline constexpr std::string_view find = "find_tools";
inline constexpr std::string_view describe = "describe_tool";
inline constexpr std::string_view call_read = "call_read_tool";
inline constexpr std::string_view call_any = "call_tool";
inline constexpr std::string_view read_more = "mcphub_read_more";
}  // namespace own_tool

/// The four of search mode, with commas between, for a caller who may see these tools.
std::string search_tool_definitions(const std::vector<Route>& tools);
std::string read_more_definition();

/// Whether it is a call of that tool.
bool calls(const Call& call, std::string_view tool);

/// Whether it has the name of any of them. Nearly no call has, and then nothing else of theirs need be asked.
bool names_own_tool(const Call& call);

}  // namespace mcphub::gateway
