#pragma once

#include "common/mcp/call.h"
#include "daemon/gateway/snapshot.h"

namespace mcphub::gateway {

/// What one caller may see of a snapshot. Listing and calling both ask `allows`, so they cannot disagree.
class View {
 public:
  explicit View(const Snapshot& snapshot) : snapshot_(snapshot) {}

  static bool allows(const Server& server);

  /// By server, and then by the tool's own name.
  std::vector<Route> tools() const;

  /// Differs between two views exactly when their tools do.
  std::string tools_version() const;

  /// The hub's `ServerCapabilities`, as JSON.
  static std::string capabilities();

 private:
  const Snapshot& snapshot_;
};

/// A list result. It is stale at once, since asking the hub again costs next to nothing.
mcp::Reply listing(std::string_view key, std::string items);

}  // namespace mcphub::gateway
