#pragma once

#include "daemon/cluster/call_service.h"
#include "daemon/cluster/calls.h"
#include "daemon/cluster/instances.h"
#include "daemon/cluster/visits.h"
#include "daemon/http/server.h"

namespace mcphub::cluster {

/// Makes a hub a node of a cluster. It is made before the hub serves or starts anything. Event-loop thread only.
class Node {
 public:
  Node(const Hub& hub, const std::string& peer_key, bool is_unmigrated);
  Node(const Node&) = delete;
  Node& operator=(const Node&) = delete;

  /// Joins the others. Whatever comes of it, `stop` must follow, once the instances have ended.
  Task<Result<>> start();
  /// Takes their requests, which have waited since `start`.
  void serve();
  Task<> stop();

  Parts& parts() { return parts_; }
  Instances& instances() { return instances_; }
  Packages& packages() { return packages_; }
  const std::string& name() const { return name_; }

 private:
  Task<Result<>> serve_catch_up(const wire::CatchUp& request, Responder& responder);
  Task<> await_others();

  Parts parts_;
  News news_{parts_};
  Calls calls_{parts_, news_};
  CallService call_service_{parts_};
  Visits visits_{parts_};
  Packages packages_{parts_};
  Instances instances_{parts_, packages_};
  Chore claims_{parts_.background, "cluster.claims", [this] { return parts_.hub.gateway.claims().reload(); }};
  Chore publications_{parts_.background, "cluster.publications", [this] { return parts_.hub.publications.load(); }};
  std::vector<Subscription> watches_;
  std::string name_;
  http::Certificates no_tls_;
  std::unique_ptr<http::Server> listener_;
};

}  // namespace mcphub::cluster
