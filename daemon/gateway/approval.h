#pragma once

#include "daemon/gateway/call.h"
#include "daemon/policy/approvals.h"

namespace mcphub::gateway {

/// The key of the hub's own question among a reply's `inputRequests`.
inline constexpr std::string_view approval_key = "mcphub-approval";

/// The phase that gets a person's word on a call: from the host in place, or through the queue.
/// Event-loop thread only.
class Approval {
 public:
  Approval(store::Store& store, Snapshots& snapshots) : queue(store), store_(store), snapshots_(snapshots) {}

  /// Nothing if the call needs no approval or has one; and also, without one, as soon as the call's snapshot is no
  /// longer the current one. It has to be judged again then.
  Task<std::optional<Verdict>> require(Call& call);

  /// Puts the approval that the call took back into the queue, since its server could not be reached.
  Task<> give_back(Call& call);

  /// Calls stop waiting.
  void close();

  policy::Approvals queue;

 private:
  Task<std::optional<Verdict>> follow_choice(Call& call, std::string key, std::string choice);
  Task<std::optional<Verdict>> go_through_queue(Call& call, std::string key);
  Task<bool> await_change(Call& call, const policy::QueuedCall& request, uint64_t version);

  store::Store& store_;
  Snapshots& snapshots_;
  bool closed_ = false;
};

}  // namespace mcphub::gateway
