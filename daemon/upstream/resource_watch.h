#pragma once

#include <list>
#include "daemon/upstream/rpc.h"

namespace mcphub::upstream {

/// One host's interest in one resource.
struct Follower {
  std::string uri;
  std::function<void()> on_accepted;
  std::function<void(const std::string& uri)> on_updated;
  std::stop_token stop;
};

/// Subscribes to an instance's resources, in the manner of its era. Event-loop thread only.
class ResourceWatch {
 public:
  ResourceWatch(Rpc& rpc, mcp::Revision revision) : rpc_(rpc), revision_(revision) {}

  /// Holds a subscription until it is stopped or lost, and then gives a complete reply. A failed one is a refusal.
  Task<Answer> follow(const Follower& follower, Duration timeout);

  /// Takes a legacy server's update.
  void updated(const std::string& uri) const;

  /// Call when the instance has ended.
  void wake() { closed_.notify(); }

 private:
  Task<Answer> listen(const Follower& follower, Duration timeout);
  Task<Answer> subscribe(const Follower& follower, Duration timeout);

  Rpc& rpc_;
  mcp::Revision revision_;
  std::list<const Follower*> subscribers_;
  Signal closed_;
};

}  // namespace mcphub::upstream
