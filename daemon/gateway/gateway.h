#pragma once

#include <map>
#include "daemon/gateway/continuations.h"
#include "daemon/gateway/subscriptions.h"
#include "daemon/gateway/tasks.h"

namespace mcphub::gateway {

/// The one request path, for hosts and the admin API alike. Event-loop thread only.
class Gateway {
 public:
  Gateway(store::Store& store, Snapshots& snapshots, supervisor::Supervisor& supervisor)
      : supervisor_(supervisor),
        claims_(store, snapshots),
        continuations_(store),
        tasks_(store),
        subscriptions_(snapshots, supervisor, claims_) {}

  /// Must come first, and `stop` last whatever comes of it.
  Task<Result<>> start();
  Task<> stop();

  /// The request is left as the host wrote it, but for its `requestState`, so that it can be served again with answers.
  Task<Verdict> serve(Call& call);

  /// Reports that a server has other resources now, for those whom that instance serves.
  [[nodiscard]] Subscription on_resources_changed(
      std::function<void(const std::string& server, const supervisor::InstanceKey&)> listener) {
    return supervisor_.on_resources_changed(std::move(listener));
  }

  /// Stops what was running for that session alone.
  void end_session(const std::string& session) { supervisor_.end_session(session); }

  /// Refuses new calls, and ends when none is in flight or at the deadline.
  Task<> drain(TimePoint deadline);
  bool is_draining() const { return draining_; }

  /// Counts as a call in flight while it is held: for one whose host is being asked something.
  [[nodiscard]] Subscription hold(const identity::Caller& caller);

 private:
  Task<Verdict> run(Call& call);
  std::optional<Verdict> admit(const Call& call) const;
  Task<> present(const Call& call, Verdict& verdict);
  Task<Verdict> list_tasks(const Call& call);

  supervisor::Supervisor& supervisor_;
  Claims claims_;
  Continuations continuations_;
  Tasks tasks_;
  Subscriptions subscriptions_;
  std::map<std::pair<std::string, std::string>, size_t> in_flight_;  ///< By user and client.
  bool draining_ = false;
  Signal quiet_;
};

}  // namespace mcphub::gateway
