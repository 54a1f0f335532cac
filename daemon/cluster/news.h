#pragma once

#include <map>

#include "daemon/cluster/parts.h"

namespace mcphub::cluster {

/// Tells every other node of what is not worth agreeing on in etcd, and so finds out which of them answer. What a node
/// misses is not sent again. Event-loop thread only.
class News {
 public:
  explicit News(Parts& parts);

  void start();
  void tell_session_end(const std::string& session);

 private:
  struct Outbox {
    wire::News waiting;
    size_t count = 0;

    Signal filled;
  };

  void tell(const std::function<void(wire::News&)>& add);
  Task<> keep_telling(std::string node);
  Task<Result<>> hear(const wire::News& news, Responder& responder);
  void follow_members();

  Parts& parts_;
  std::map<std::string, Outbox> outboxes_;  ///< For each other node that has a lease.
  bool is_hearing_ = false;
  std::vector<Subscription> subscriptions_;
};

}  // namespace mcphub::cluster
