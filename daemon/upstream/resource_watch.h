#pragma once

#include <list>
#include <set>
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
  /// Over HTTP each is a connection.
  static constexpr size_t max_streams = 1024;

  ResourceWatch(Rpc& rpc, mcp::Revision revision) : rpc_(rpc), revision_(revision) {}

  /// Holds a subscription until it is stopped or lost, and then gives a complete reply. A failed one is a refusal.
  Task<Answer> follow(const Follower& follower, Duration timeout);

  /// Takes a legacy server's update.
  void updated(const std::string& uri) const;

  /// Call when the instance has ended.
  void wake() { closed_.notify(); }

 private:
  /// A modern server's stream for one URI, which all its followers share.
  struct Stream {
    std::shared_ptr<Pending> pending;
    std::optional<bool> granted;
    std::list<const Follower*> followers;
  };

  std::shared_ptr<Stream> stream_for(const std::string& uri);
  Task<Answer> listen(const Follower& follower, Duration timeout);
  Task<Answer> subscribe(const Follower& follower, Duration timeout);

  Rpc& rpc_;
  mcp::Revision revision_;
  std::map<std::string, std::shared_ptr<Stream>> streams_;
  std::list<const Follower*> subscribers_;
  std::set<std::string> unsubscribing_;
  Signal unsubscribed_;
  Signal closed_;
};

}  // namespace mcphub::upstream
