#pragma once

#include <map>

#include "daemon/gateway/call.h"
#include "daemon/supervisor/supervisor.h"

namespace mcphub::gateway {

/// The one request path, for hosts and the admin API alike. Event-loop thread only.
class Gateway {
 public:
  explicit Gateway(supervisor::Supervisor& supervisor) : supervisor_(supervisor) {}

  Task<Verdict> serve(Call call);

  /// Stops what was running for that session alone.
  void end_session(const std::string& session) { supervisor_.end_session(session); }

  /// Refuses new calls, and ends when none is in flight or at the deadline.
  Task<> drain(TimePoint deadline);

  bool is_draining() const { return draining_; }

 private:
  Task<Verdict> run(Call& call, size_t client_calls);
  std::optional<Verdict> admit(const Call& call, size_t client_calls) const;
  Task<Verdict> send(Call& call);

  supervisor::Supervisor& supervisor_;
  std::map<std::pair<std::string, std::string>, size_t> in_flight_;  ///< By user and client.
  bool draining_ = false;
  Signal quiet_;
};

}  // namespace mcphub::gateway
