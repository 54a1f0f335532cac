#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

/// The fixed words and numbers of MCP.
namespace mcphub::mcp {

/// Oldest first, so that they compare by age.
enum class Revision { v2024_11_05, v2025_03_26, v2025_06_18, v2025_11_25, v2026_07_28 };

inline constexpr std::array<std::string_view, 5> revision_names{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25",
                                                                "2026-07-28"};
inline constexpr Revision newest_legacy = Revision::v2025_11_25;
inline constexpr Revision modern = Revision::v2026_07_28;

inline std::string_view name_of(Revision revision) {
  return revision_names.at(static_cast<size_t>(revision));
}

std::optional<Revision> find_revision(std::string_view name);

/// Least severe first.
enum class LogLevel { debug, info, notice, warning, error, critical, alert, emergency };

std::string_view name_of(LogLevel level);
std::optional<LogLevel> find_log_level(std::string_view name);

/// The hub's `Implementation` object, as JSON.
const std::string& hub_info();

namespace code {
inline constexpr int parse_error = -32700;
inline constexpr int invalid_request = -32600;
inline constexpr int method_not_found = -32601;
inline constexpr int invalid_params = -32602;
inline constexpr int internal_error = -32603;
inline constexpr int header_mismatch = -32020;
inline constexpr int missing_capability = -32021;
inline constexpr int unsupported_version = -32022;
/// These two are of the legacy era alone.
inline constexpr int resource_not_found = -32002;
inline constexpr int url_elicitation_required = -32042;
}  // namespace code

/// Keys of a capabilities object's `extensions`.
namespace extension {
inline constexpr std::string_view tasks = "io.modelcontextprotocol/tasks";
inline constexpr std::string_view apps = "io.modelcontextprotocol/ui";
}  // namespace extension

/// Keys of `_meta`.
namespace meta {
inline constexpr std::string_view protocol_version = "io.modelcontextprotocol/protocolVersion";
inline constexpr std::string_view client_capabilities = "io.modelcontextprotocol/clientCapabilities";
inline constexpr std::string_view client_info = "io.modelcontextprotocol/clientInfo";
inline constexpr std::string_view server_info = "io.modelcontextprotocol/serverInfo";
inline constexpr std::string_view log_level = "io.modelcontextprotocol/logLevel";
inline constexpr std::string_view subscription_id = "io.modelcontextprotocol/subscriptionId";
inline constexpr std::string_view related_task = "io.modelcontextprotocol/related-task";
inline constexpr std::string_view progress_token = "progressToken";
inline constexpr std::string_view outcome = "mcphub/outcome";
inline constexpr std::string_view untrusted = "mcphub/untrusted";
inline constexpr std::string_view idempotency_key = "mcphub/idempotencyKey";
inline constexpr std::string_view tool_count = "mcphub/tools";
inline constexpr std::string_view more = "mcphub/more";
}  // namespace meta

}  // namespace mcphub::mcp
