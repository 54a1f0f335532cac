#pragma once

#include "daemon/gateway/call.h"
#include "daemon/gateway/claims.h"
#include "daemon/supervisor/supervisor.h"

namespace mcphub::gateway {

/// Keeps hosts subscribed to resources, through restarts of their servers. Event-loop thread only.
class Subscriptions {
 public:
  Subscriptions(Snapshots& snapshots, supervisor::Supervisor& supervisor, Claims& claims)
      : snapshots_(snapshots), supervisor_(supervisor), claims_(claims) {}

  /// Ends with the server's first answer. The call has been resolved and authorized.
  Task<Verdict> subscribe(const Call& call);

  /// Ends every subscription, and waits for that.
  Task<> stop();

 private:
  struct Watch;
  Task<> keep(std::shared_ptr<Watch> watch);
  bool refresh(Call& call) const;
  void relay(Call& call, const std::string& own_uri);

  Snapshots& snapshots_;
  supervisor::Supervisor& supervisor_;
  Claims& claims_;
  std::stop_source stopping_;
  int running_ = 0;
  Signal ended_;
};

}  // namespace mcphub::gateway
