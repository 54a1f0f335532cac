#pragma once

#include <map>

#include "daemon/cluster/parts.h"

namespace mcphub::cluster {

/// Serves what `Calls` sends from other nodes. Event-loop thread only.
class CallService {
 public:
  explicit CallService(Parts& parts);

 private:
  Task<Result<>> serve(const wire::Call& sent, Responder& responder);
  Task<> send(gateway::Call& call, Responder& responder);
  Task<Result<>> follow(gateway::Call& call, Responder& responder);
  Task<Result<>> serve_open_call(const wire::OpenCall& request, Responder& responder);
  Task<Result<>> await_run(const wire::AwaitRun& request, Responder& responder);

  struct Parked {
    mcp::OpenCall call;
    TimePoint expires;
  };

  Hub& hub_;
  std::map<std::string, Parked> parked_;  ///< By the state that resumes them.
  size_t sweep_at_ = 64;
};

}  // namespace mcphub::cluster
