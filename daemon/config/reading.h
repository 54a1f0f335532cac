#pragma once

#include "daemon/config/configuration.h"

namespace mcphub::config {

/// Each error begins with the file and the line. All is checked that can be without a hub. Relative paths are from
/// `directory`, and refused if that is empty.
Result<Configuration> read_configuration(std::string_view text, std::string file_name, const fs::path& directory);
Result<Lock> read_lock(std::string_view text, std::string file_name);

}  // namespace mcphub::config
