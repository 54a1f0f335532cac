#pragma once

#include <optional>
#include <string>

namespace mcphub::registry {

/// One version of a server, as a registry lists it.
struct Entry {
  std::string name;
  std::string version;
  std::string status = "active";  ///< Or `deprecated`, or `deleted`.
  std::string status_message;
  std::optional<bool> is_latest;
  std::string published;  ///< RFC 3339.
  std::string manifest;   ///< Checked JSON.

  bool is_withdrawn() const { return status == "deleted"; }

  /// Whether it takes the place of that other version as the latest.
  bool supersedes(const Entry& other) const;
};

/// From a checked element of a list, in the present shape or the flat one before it. Nothing if it has no name, or is
/// larger than a manifest may be.
std::optional<Entry> read_entry(std::string_view element);

}  // namespace mcphub::registry
