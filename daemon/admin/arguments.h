#pragma once

#include <string_view>
#include "daemon/store/settings.h"

namespace mcphub::admin {

/// Holds a call's arguments to what a host's message is held to. Empty text stands for none.
Result<std::string_view> checked_arguments(std::string_view given, const store::HubSettings& settings);

/// The time so long ago, as audit records have it. Empty text gives empty text, which is before any time.
Result<std::string> time_ago(std::string_view duration);

}  // namespace mcphub::admin
