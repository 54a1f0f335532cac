#pragma once

#include <memory>

#include "common/base/files.h"
#include "daemon/store/store.h"

namespace mcphub::store {

inline constexpr int format_version = 3;

/// Opens the store in `directory`, or creates it. One of a newer format is refused before any file is touched.
/// Blocks.
Result<std::unique_ptr<Store>> open_rocksdb(const fs::path& directory);

}  // namespace mcphub::store
