#pragma once

#include <map>
#include <string>

#include "common/base/background.h"
#include "daemon/gateway/snapshot.h"
#include "daemon/store/node_store.h"
#include "mcphub/store/v1/cluster.pb.h"

namespace mcphub::cluster {

struct Member {
  store::v1::Node record;
  bool has_lease = false;
  bool is_reachable = true;

  bool is_live() const { return has_lease && is_reachable; }
};

/// Keeps this node's lease, and knows the others. Nodes are named by their ids. Event-loop thread only.
class Membership {
 public:
  Membership(store::NodeStore& store, const gateway::Snapshots& snapshots) : store_(store), snapshots_(snapshots) {}

  /// Whatever comes of it, `leave` must follow.
  Task<Result<>> join(std::string name, std::string address, const Home& home);
  Task<> leave();

  const std::string& id() const { return store_.id(); }
  /// Whether no other node can have taken this one for gone.
  bool has_lease() const { return uptime() < lease_end_; }
  /// A copy of this home has taken its id.
  bool is_displaced() const { return is_displaced_; }

  /// With this one.
  const std::map<std::string, Member>& members() const { return members_; }
  /// This node always is, to itself.
  bool is_live(const std::string& node) const {
    return node == id() || (members_.contains(node) && members_.at(node).is_live());
  }
  std::vector<std::string> live_others() const;
  std::string name_of(const std::string& node) const {
    return members_.contains(node) ? members_.at(node).record.name() : node;
  }

  /// One of the live nodes, but not that one. Nodes that know the same members choose the same for a subject.
  std::string choose(std::string_view subject, const std::string& except = {}) const;

  void note_reachable(const std::string& node, bool is_reachable);
  Listeners<> changes;

 private:
  std::chrono::seconds wanted_life() const;
  Task<Result<>> enrol();
  Task<Result<>> outwait(store::EtcdStore::Lease lease);
  Error displaced();
  Task<Result<>> renew();
  Task<> keep_lease();
  void read_members();

  store::NodeStore& store_;
  const gateway::Snapshots& snapshots_;
  store::v1::Node own_;
  std::string place_;
  std::chrono::seconds life_{};
  Duration lease_end_{};  ///< As `uptime` has it.
  bool is_displaced_ = false;
  std::map<std::string, Member> members_;
  std::vector<Subscription> watches_;
  Background background_;
};

}  // namespace mcphub::cluster
