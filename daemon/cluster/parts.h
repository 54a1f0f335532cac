#pragma once

#include "daemon/cluster/channel.h"
#include "daemon/cluster/homes.h"
#include "daemon/endpoint/endpoint.h"
#include "daemon/install/installer.h"

namespace mcphub::cluster {

/// The parts of the hub that a node works with.
struct Hub {
  const Home& home;
  store::NodeStore& store;
  gateway::Snapshots& snapshots;
  supervisor::Supervisor& supervisor;
  install::Installer& installer;
  install::Publications& publications;
  gateway::Gateway& gateway;
  oauth::Authorizer& authorizer;
  endpoint::Endpoint& endpoint;
};

/// What the code of this folder has in common. Event-loop thread only.
struct Parts {
  Parts(const Hub& parts, const std::string& key) : hub(parts), channel(membership, key) {}

  /// What is wrong with this node, in words.
  std::vector<std::string> faults() const;

  /// Ends when all that is stored is in force here, as far as etcd can be reached.
  Task<> catch_up();

  Hub hub;
  Membership membership{hub.store, hub.snapshots};
  Channel channel;
  Homes homes{hub.store, hub.snapshots, membership};
  Background background;
  /// The home has a single hub's state that has not been migrated.
  bool is_unmigrated = false;
};

void encode_caller(const identity::Caller& caller, wire::Caller& into);
identity::Caller decode_caller(const wire::Caller& caller);

using Pairs = std::vector<std::pair<std::string, std::string>>;
void encode_pairs(const Pairs& pairs, google::protobuf::RepeatedPtrField<wire::Pair>& into);
Pairs decode_pairs(const google::protobuf::RepeatedPtrField<wire::Pair>& pairs);

}  // namespace mcphub::cluster
