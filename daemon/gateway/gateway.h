#pragma once

#include <map>
#include "daemon/audit/log.h"
#include "daemon/gateway/approval.h"
#include "daemon/gateway/cluster.h"
#include "daemon/gateway/continuations.h"
#include "daemon/gateway/finder.h"
#include "daemon/gateway/long_text.h"
#include "daemon/gateway/repeats.h"
#include "daemon/gateway/subscriptions.h"
#include "daemon/gateway/tasks.h"
#include "daemon/policy/limits.h"

namespace mcphub::gateway {

/// The one request path, for hosts and the admin API alike. Event-loop thread only.
class Gateway {
 public:
  Gateway(store::Store& store, Snapshots& snapshots, supervisor::Supervisor& supervisor, audit::Log& audit)
      : snapshots_(snapshots),
        supervisor_(supervisor),
        audit_(audit),
        claims_(store, snapshots),
        continuations_(store),
        tasks_(store),
        subscriptions_(snapshots, supervisor, claims_),
        approval_(store, snapshots),
        repeats_(store) {}

  /// Must come first, and `stop` last whatever comes of it.
  Task<Result<>> start();
  Task<> stop();

  /// The request is left as the host wrote it, but for its `requestState` and a wrapper, so that it can be served again
  /// with answers.
  Task<Verdict> serve(Call& call);

  /// Ends a call whose host was asked something and will not go on. `why` follows "because".
  Task<Verdict> give_up(Call& call, Outcome outcome, std::string why);

  /// For a node of a cluster, before any call. Whoever can read etcd is not to know the key of `requestState`.
  void set_cluster(Cluster& cluster, std::string state_key) {
    cluster_ = &cluster;
    continuations_.use_key(std::move(state_key));
  }
  /// Fails once a node has been without etcd for too long to know who may do what.
  Result<> check_fresh() const { return cluster_ == nullptr ? Result<>() : cluster_->check_fresh(); }

  Claims& claims() { return claims_; }
  policy::Limits& limits() { return limits_; }
  const LongTexts& long_texts() const { return long_texts_; }
  Finder& finder() { return finder_; }
  policy::Approvals& approvals() { return approval_.queue; }
  /// The pending requests whose calls would still be put to a person, oldest first.
  Task<Result<std::vector<policy::QueuedCall>>> waiting_calls();
  policy::OnceRecords& once_records() { return repeats_.records; }

  /// Reports that a server has other resources now, for those whom that instance serves.
  [[nodiscard]] Subscription on_resources_changed(
      std::function<void(const std::string& server, const supervisor::InstanceKey&)> listener) {
    return supervisor_.on_resources_changed(std::move(listener));
  }

  /// Stops what was running for that session alone.
  void end_session(const std::string& session) {
    supervisor_.end_session(session);
    if (cluster_ != nullptr) cluster_->note_session_end(session);
  }

  /// Refuses new calls, and ends when none is in flight or at the deadline.
  Task<> drain(TimePoint deadline);
  bool is_draining() const { return draining_; }

  /// Counts as a call in flight while it is held: for one whose host is being asked something.
  [[nodiscard]] Subscription hold(const identity::Caller& caller);
  size_t calls_in_flight() const;

  /// Hears of each round that is audited, as it ends. What the call was is in its drafted record.
  std::function<void(const Call&, const Verdict&)> on_round = [](const Call&, const Verdict&) {};

 private:
  Task<Verdict> run(Call& call);
  Task<Verdict> run_while_admitted(Call& call);
  Task<std::optional<Verdict>> judge(Call& call, bool begins_round);
  Task<std::optional<Verdict>> clear(Call& call);
  Task<Verdict> deliver(Call& call);
  Task<> present(Call& call, Verdict& verdict);
  Task<Verdict> conclude(Call& call, Verdict verdict);
  std::optional<Verdict> admit(const Call& call) const;

  Task<Verdict> list_tasks(const Call& call);
  Task<Verdict> read_more(const Call& call);
  void refund(Call& call);

  Snapshots& snapshots_;
  supervisor::Supervisor& supervisor_;
  audit::Log& audit_;
  Cluster* cluster_ = nullptr;
  Claims claims_;
  Continuations continuations_;
  Tasks tasks_;
  Subscriptions subscriptions_;
  Approval approval_;
  Repeats repeats_;
  policy::Limits limits_;
  Finder finder_;
  LongTexts long_texts_;
  std::map<std::pair<std::string, std::string>, size_t> in_flight_;  ///< By user and client.
  bool draining_ = false;
  Signal quiet_;
};

}  // namespace mcphub::gateway
