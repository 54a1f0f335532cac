#pragma once

#include <map>
#include <set>
#include "common/base/listeners.h"
#include "common/base/loop.h"
#include "common/base/mutex.h"
#include "daemon/policy/decision.h"
#include "daemon/store/store.h"

namespace mcphub::policy {

using store::v1::QueuedCall;

/// The stored calls that wait for a person, and who watches them. Event-loop thread only.
class Approvals {
 public:
  static constexpr size_t max_of_a_user = 100;

  explicit Approvals(store::Store& store);

  /// Where a call's request is kept. `fingerprint` stands for its server, its tool and its arguments.
  static std::string key_of(const std::string& user, const std::string& fingerprint);

  /// Gives the request that is kept there, if there is one. A decided one is deleted, and so given only once; a pending
  /// one too if `withdraw` is set.
  Task<Result<std::optional<QueuedCall>>> collect(std::string key, bool withdraw = false);

  /// Queues the request, unless the same is there already; and gives the one that is there. If the user has no room
  /// left, it takes the place of a pending one that `is_moot`.
  Task<Result<QueuedCall>> enqueue(std::string key, QueuedCall request, Duration life,
                                   std::function<bool(const QueuedCall&)> is_moot);

  /// Oldest first.
  Task<Result<std::vector<QueuedCall>>> pending();

  /// Lets `decide` change a pending request, and keeps the answer for `life`.
  Task<Result<QueuedCall>> answer(std::string id, Duration life, std::function<Result<>(QueuedCall&)> decide);

  /// That person counts as watching while this is held.
  [[nodiscard]] Subscription watch(const std::string& person);
  bool is_watched(const identity::Accounts& accounts, const QueuedCall& request) const;

  /// Those who watch at this hub.
  std::set<std::string> watchers() const { return {watchers_.begin(), watchers_.end()}; }
  std::function<void()> on_watchers = [] {};
  void set_watchers_at(const std::string& node, std::set<std::string> watchers);

  /// Counts the changes of the queue and of its watchers, and wakes those who wait for one.
  uint64_t version() const { return version_; }
  Signal changed;

 private:
  void note_change();

  store::Store& store_;
  Subscription subscription_;
  std::multiset<std::string> watchers_;
  std::map<std::string, std::set<std::string>> watchers_elsewhere_;
  uint64_t version_ = 0;
  Mutex enqueuing_;
};

std::vector<Groups> approvers_of(const QueuedCall& request);

}  // namespace mcphub::policy
