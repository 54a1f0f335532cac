#pragma once

#include <expected>
#include <optional>
#include <set>
#include <string>

#include "common/base/clock.h"

namespace mcphub::cluster {

/// Encrypts one request between nodes and its response, under a key of their own. No part can be changed, moved or
/// taken for another's.
class Sealing {
 public:
  /// How far apart two nodes' clocks may be.
  static constexpr Duration max_skew = 30s;

  /// For a new request to that node.
  Sealing(std::string_view cluster_key, std::string_view node, int64_t now_ms);

  /// Goes ahead of the request, so that a stranger's body need not be read.
  const std::string& ticket() const { return ticket_; }

  /// Each side's parts are to be unsealed in the order in which they were sealed. The request is the first.
  std::string seal_next(std::string_view plain);
  std::optional<std::string> unseal_next(std::string_view sealed);

 private:
  friend class Tickets;
  Sealing() = default;

  std::string key_;
  std::string ticket_;
  uint64_t parts_ = 0;
};

/// Takes each ticket for one node once, and only while it is new.
class Tickets {
 public:
  Tickets(std::string cluster_key, std::string node) : key_(std::move(cluster_key)), node_(std::move(node)) {}

  enum class Flaw { foreign, out_of_time, used };
  std::expected<Sealing, Flaw> take(std::string_view ticket, int64_t now_ms);

 private:
  std::string key_;
  std::string node_;
  std::set<std::pair<int64_t, std::string>> taken_;  ///< Their times and salts.
};

}  // namespace mcphub::cluster
