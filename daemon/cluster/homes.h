#pragma once

#include "daemon/cluster/membership.h"

namespace mcphub::cluster {

/// Which node has the instances and the data of each user, and of each shared server. A home is given before any call
/// needs it, and changes only if its node is forgotten. Event-loop thread only.
class Homes {
 public:
  Homes(store::NodeStore& store, gateway::Snapshots& snapshots, Membership& membership)
      : store_(store), snapshots_(snapshots), membership_(membership) {}

  /// `on_change` hears that some instance has another home.
  void start(std::function<void()> on_change);
  Task<> stop();

  /// `user` is empty for a shared instance.
  static std::string key_of(const std::string& server, const std::string& user);

  /// The node of that instance: this one if the server runs anywhere. Empty if it has no home yet.
  std::string find(const supervisor::ServerSpec& spec, const std::string& user) const;
  std::string find(const std::string& key) const;
  /// Waits a moment for one that has none yet.
  Task<Result<std::string>> await(const supervisor::ServerSpec& spec, std::string user, std::stop_token stop);

  /// The keys of all that the snapshot needs.
  std::vector<std::string> needed() const;
  /// Ends when those have been given, or soon anyway.
  Task<> settled() { return giving_.settled(Clock::now() + 1s); }

  /// Takes a node that has no lease out of the cluster, and gives how many homes it had.
  Task<Result<size_t>> forget(std::string node);

 private:
  Task<Result<>> give();

  store::NodeStore& store_;
  gateway::Snapshots& snapshots_;
  Membership& membership_;
  std::vector<Subscription> subscriptions_;
  Timer telling_;
  Signal changed_;
  Background background_;
  Chore giving_{background_, "cluster.homes", [this] { return give(); }};
};

}  // namespace mcphub::cluster
