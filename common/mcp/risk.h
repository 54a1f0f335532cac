#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <utility>

namespace mcphub::mcp {

/// What a call of a tool can do.
enum class Risk { read, write, destructive, message, money, exec };

inline constexpr std::array<std::string_view, 6> risk_names{"read", "write", "destructive", "message", "money", "exec"};

inline std::string_view name_of(Risk risk) {
  return risk_names.at(std::to_underlying(risk));
}

inline std::optional<Risk> find_risk(std::string_view name) {
  const auto* found = std::ranges::find(risk_names, name);
  return found == risk_names.end() ? std::nullopt : std::optional(static_cast<Risk>(found - risk_names.begin()));
}

}  // namespace mcphub::mcp
