#pragma once

#include <string_view>

namespace mcphub {

/// Sends a state such as `READY=1` to systemd, if that has asked for it in `$NOTIFY_SOCKET`.
void notify_service_manager(std::string_view state);

}  // namespace mcphub
