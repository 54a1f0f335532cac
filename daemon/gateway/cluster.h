#pragma once

#include <string>

#include "daemon/gateway/call.h"
#include "daemon/upstream/resource_watch.h"

namespace mcphub::gateway {

/// What the request path needs of a cluster. Nodes are named by their ids. Event-loop thread only.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual const std::string& node() const = 0;

  /// Fails once this node's snapshot is too old to serve from.
  virtual Result<> check_fresh() const = 0;

  /// These two are `send_here` and `follow_here` on the node that has the instance.
  virtual Task<Verdict> send(Call& call) = 0;
  virtual Task<upstream::Answer> follow(const Call& call, const upstream::Follower& follower) = 0;

  virtual Task<Verdict> read_more(std::string node, const Call& call) = 0;

  /// Ends when that node is not running the once-only call, or does not answer.
  virtual Task<> await_run(std::string node, std::string id, std::stop_token stop) = 0;

  virtual void note_session_end(const std::string& session) = 0;
};

}  // namespace mcphub::gateway
