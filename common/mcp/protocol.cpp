#include "common/mcp/protocol.h"

#include <algorithm>

#include "common/mcp/json_text.h"
#include "mcphub/version.h"

namespace mcphub::mcp {
namespace {

constexpr std::array<std::string_view, 8> level_names{"debug", "info",     "notice", "warning",
                                                      "error", "critical", "alert",  "emergency"};

template <class Enum, size_t Count>
std::optional<Enum> find_by_name(const std::array<std::string_view, Count>& names, std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace

std::optional<Revision> find_revision(std::string_view name) {
  return find_by_name<Revision>(revision_names, name);
}

std::string_view name_of(LogLevel level) {
  return level_names.at(static_cast<size_t>(level));
}

std::optional<LogLevel> find_log_level(std::string_view name) {
  return find_by_name<LogLevel>(level_names, name);
}

const std::string& hub_info() {
  static const std::string info = json::Object{{"name", R"("mcphub")"}, {"version", json::quote(version)}}.text();
  return info;
}

}  // namespace mcphub::mcp
