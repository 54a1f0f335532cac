#pragma once

#include <string>
#include <string_view>

/// The commands that hints name for starting and stopping the hub. The system service has others than a person's hub.
namespace mcphub {

/// Its unit and `mcphub-admin` say so in `MCPHUB_SERVICE`.
bool is_system_service();

/// `flags` are those of `mcphub up`. With any, the result reads well after "with".
std::string how_to_start(std::string_view flags = {});
std::string how_to_stop();
std::string how_to_restart();

}  // namespace mcphub
