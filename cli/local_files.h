#pragma once

#include "common/base/files.h"

namespace mcphub::cli {

/// Refuses a larger file without reading it.
Result<std::string> read_limited(const fs::path& file, size_t limit);

}  // namespace mcphub::cli
