#pragma once

#include <optional>
#include "cli/hosts/document.h"
#include "common/base/home.h"

namespace mcphub::cli {

/// A host's file as it was read, and as it is being edited.
struct HostFile {
  /// A missing file is an empty document.
  static Result<HostFile> read(const fs::path& path);

  /// Fails for a file that its owner has made read-only, or that lies in such a folder.
  Result<> check_writable() const;

  /// Replaces the file at once, or with no contents deletes it. Links, mode and owner stay, and a new file gets `mode`.
  /// Fails if it has changed since it was read. Gives the path of the backup, which is kept in the hub's home, away
  /// from projects and sandboxes.
  Result<fs::path> save(const Home& home, const std::optional<std::string>& contents,
                        fs::perms mode = fs::perms::owner_read | fs::perms::owner_write) const;

  /// The folders that saving would make, the innermost first.
  std::vector<fs::path> missing_folders() const;

  fs::path path;
  fs::path target;  ///< Where its links lead.
  std::optional<std::string> bytes;
  Document document;
};

/// Keeps other commands off the hosts' files while it is open.
Result<Descriptor> lock_host_files(const Home& home);

}  // namespace mcphub::cli
