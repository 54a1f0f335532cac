#pragma once

#include "common/base/crypto.h"
#include "daemon/config/configuration.h"
#include "daemon/gateway/snapshot.h"
#include "daemon/install/publications.h"

namespace mcphub::config {

/// A hub as the two files would have it.
struct Present {
  std::shared_ptr<const gateway::Snapshot> snapshot;
  Configuration configuration;
  Lock lock;
  std::map<std::string, std::string> registry_urls;  ///< As they are stored.
  std::vector<std::string> warnings;

  /// Whether a later snapshot differs only in what no file has, such as tokens and logins.
  bool still_holds(const gateway::Snapshot& later) const;
};

Task<Result<Present>> read_present(store::Store& store, std::shared_ptr<const gateway::Snapshot> snapshot,
                                   const install::Publications& publications, Home home);

/// What was asked for of a stored server, with the names of secrets in place of credentials that are stored in the
/// clear. Those names are added to `hidden`.
store::v1::Server entry_for(const store::v1::Server& record, const gateway::Snapshot& snapshot,
                            std::set<std::string>& hidden);

/// Where the manifest is kept of a server that came in a lock from another hub's own registry.
inline std::string borrowed_manifest_key(const store::v1::Origin& origin) {
  return fmt::format("borrowed/{}/{}", origin.manifest_name(), origin.manifest_version());
}

inline std::string spelling_key(std::string_view filled) {
  return gateway::spellings_prefix + hex(sha256(filled));
}

/// The text as a file wrote it, if that named a secret.
inline std::string as_spelled(const std::string& filled, const gateway::Snapshot& snapshot) {
  const auto found = snapshot.spellings.find(spelling_key(filled));
  return found == snapshot.spellings.end() ? filled : found->second;
}

}  // namespace mcphub::config
