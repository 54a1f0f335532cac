#pragma once

#include <map>

#include "daemon/cluster/parts.h"

namespace mcphub::cluster {

/// Keeps this node's packages those that the cluster's servers name. Event-loop thread only.
class Packages {
 public:
  explicit Packages(Parts& parts) : parts_(parts) {}

  void start();
  /// Ends when it has acted on the present snapshot, or soon anyway.
  Task<> settled() { return following_.settled(Clock::now() + 20s); }

  /// Ends when the server's package is here. Callers share one fetch.
  Task<Result<>> provide(store::v1::Server server, std::stop_token stop);

  /// What could not be installed, in words.
  std::vector<std::string> faults() const;

 private:
  struct Fetch {
    std::optional<Result<>> result;
    TimePoint ended;
    Signal changed;
  };

  Task<Result<>> follow();
  Task<bool> tidy(std::shared_ptr<const gateway::Snapshot> snapshot);
  Task<> fetch(store::v1::Server server, std::shared_ptr<Fetch> fetch);

  Parts& parts_;
  std::map<std::string, std::shared_ptr<Fetch>> fetches_;  ///< By the package's folder or image.
  bool has_swept_ = false;
  Subscription on_change_;
  Chore following_{parts_.background, "cluster.packages", [this] { return follow(); }, 15s};
};

}  // namespace mcphub::cluster
