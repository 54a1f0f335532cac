#pragma once

#include <memory>

#include "common/base/files.h"
#include "daemon/store/store.h"

namespace mcphub::store {

inline constexpr int format_version = 3;

/// Opens the store in `directory`, or creates it. One of a newer format is refused before any file is touched.
/// Blocks.
Result<std::unique_ptr<Store>> open_rocksdb(const fs::path& directory);

/// Makes a new store of the entries.
Task<Result<>> save_as_rocksdb(std::vector<Entry> entries, fs::path directory);

Error newer_format(std::string_view what, uint64_t format);

}  // namespace mcphub::store
