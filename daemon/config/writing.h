#pragma once

#include "daemon/config/configuration.h"

namespace mcphub::config {

/// The same configuration always gives the same text.
std::string write_configuration(const Configuration& configuration);
std::string write_lock(const Lock& lock);

/// The `KEY = VALUE` lines that say what a server runs: all but `stopped` and its settings.
std::vector<std::string> lines_of(const store::v1::Server& server);

}  // namespace mcphub::config
