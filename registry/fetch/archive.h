#pragma once

#include "common/base/files.h"

namespace mcphub::registry {

inline constexpr size_t max_archive_entries = 200'000;

/// Unpacks a ZIP file into an empty directory. It refuses an entry that would lie outside it, a link that leads
/// outside it, and more than `limit` bytes in all. Blocks.
Result<> unpack_zip(const fs::path& file, const fs::path& directory, size_t limit);

}  // namespace mcphub::registry
