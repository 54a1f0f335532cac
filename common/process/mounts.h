#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>
#include "common/base/files.h"

namespace mcphub::process {

/// What no grant may expose.
struct Forbidden {
  /// The hub's home, and the configuration of the hosts in these users' home directories.
  Forbidden(const fs::path& hub_home, const std::set<fs::path>& user_homes);

  /// The error says why that path cannot be granted at all.
  Result<> check(const fs::path& grant) const;

  std::set<fs::path> hubs;  ///< Its home, and its key.
  std::set<fs::path> homes;
  std::set<fs::path> host_files;
};

/// Adds a file of the hub's that lies outside its home to all that is forbidden.
void forbid(const fs::path& file);

/// Without links, as far as it exists, and without a last slash.
fs::path real_path(const fs::path& path);

bool lies_in(const fs::path& path, const fs::path& folder);

/// The files that a sandbox sees.
class Mounts {
 public:
  /// Begins with the system's.
  explicit Mounts(const Forbidden& forbidden);

  /// Shows the path, but for what is forbidden in it. One that is missing is left out.
  void grant(const fs::path& path, bool writable);

  /// Shows a folder of the hub's home that is the server's own.
  void add_own(const fs::path& path, bool writable);

  /// Shows the program, and if it is no part of the system the folders of its installation.
  void add_program(fs::path program);

  /// Makes the folder be there, empty if nothing shows it.
  void add_folder(const fs::path& path);

  /// For bubblewrap, outer paths first.
  std::vector<std::string> options();

 private:
  /// Of several for one path, the last here wins.
  enum class Kind { folder, link, read, write, shut_file, empty };
  struct Mount {
    Kind kind;
    fs::path source;
  };

  void put(const fs::path& at, Kind kind, const fs::path& source = {});
  void show(const fs::path& real, const fs::path& at, bool writable);
  void hide(const fs::path& real, const fs::path& at, const fs::path& hidden);
  void finish();
  const std::pair<const fs::path, Mount>* enclosing(const fs::path& path) const;
  bool is_shown(const fs::path& path) const;

  const Forbidden& forbidden_;
  std::map<fs::path, Mount> mounts_;
  std::set<fs::path> projects_files_;
};

}  // namespace mcphub::process
