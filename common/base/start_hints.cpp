#include "common/base/start_hints.h"

#include <fmt/format.h>

#include "common/base/home.h"

namespace mcphub {

bool is_system_service() {
  return environment_variable("MCPHUB_SERVICE") == "1";
}

std::string how_to_start(std::string_view flags) {
  if (flags.empty()) return is_system_service() ? "systemctl start mcphub" : "mcphub up";
  return is_system_service() ? fmt::format(R"(MCPHUB_OPTIONS="{}" in /etc/default/mcphub)", flags)
                             : fmt::format("mcphub up {}", flags);
}

std::string how_to_stop() {
  return is_system_service() ? "systemctl stop mcphub" : "mcphub down";
}

std::string how_to_restart() {
  return is_system_service() ? "systemctl restart mcphub" : "mcphub down && mcphub up";
}

}  // namespace mcphub
