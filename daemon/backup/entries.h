#pragma once

#include <archive.h>
#include <archive_entry.h>
#include <fmt/format.h>
#include <memory>
#include "common/base/crypto.h"

namespace mcphub::backup {

/// What packing and unpacking have in common. For this folder's sources only.

inline constexpr const char* manifest_name = "manifest.json";
inline constexpr const char* checksum_name = "checksum";
inline constexpr size_t block_size = 256U << 10U;

using Archive = std::unique_ptr<archive, int (*)(archive*)>;

/// The checksum covers this of each entry, and then its contents.
inline void add_header(Sha256& checksum, archive_entry* entry) {
  const char* target = archive_entry_symlink(entry);
  std::string name = archive_entry_pathname(entry);
  if (name.ends_with('/')) name.pop_back();
  checksum.add(fmt::format("{:o} {} {}{}{}{}", archive_entry_mode(entry), archive_entry_size(entry), name, '\0',
                           target != nullptr ? target : "", '\0'));
}

}  // namespace mcphub::backup
