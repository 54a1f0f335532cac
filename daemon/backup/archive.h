#pragma once

#include <array>
#include <stop_token>
#include <vector>
#include "common/base/files.h"

namespace mcphub::backup {

/// A backup is a tar.gz: `manifest.json`, the four folders, and last the SHA-256 of all before it. Both functions
/// block.

inline constexpr int archive_format = 1;
inline constexpr std::array<const char*, 4> folders{"store", "audit", "packages", "data"};

/// `sources` are where the folders are, in their order. Links are kept as links, and never followed. Gives what had
/// to be left out.
Result<std::vector<std::string>> pack(const fs::path& file, const std::array<fs::path, 4>& sources,
                                      const std::stop_token& stop);

/// Into an empty directory. Gives when the backup was made. It refuses one that is not whole, or of a newer format.
Result<std::string> unpack(const fs::path& file, const fs::path& directory);

}  // namespace mcphub::backup
