#pragma once

#include <list>
#include <set>
#include <stop_token>
#include "common/base/background.h"
#include "common/base/listeners.h"
#include "common/base/loop.h"
#include "common/mcp/call.h"
#include "daemon/store/store.h"
#include "mcphub/store/v1/policy.pb.h"

namespace mcphub::policy {

using store::v1::OnceRecord;

/// One way in which a call must not be the same as an earlier one.
struct OnceKey {
  std::string key;
  Duration window{};
  bool counts_errors = true;
  /// The host chose it, and so means the same arguments by it.
  bool is_hosts = false;
};

std::vector<std::string> names_of(const std::vector<OnceKey>& keys);

/// The stored records of calls that are not to be sent again. Event-loop thread only.
class OnceRecords {
 public:
  /// A longer result is not kept.
  static constexpr size_t max_result = 256U << 10U;

  explicit OnceRecords(store::Store& store) : store_(store) {}

  /// Waits until no other call of this hub has any of the keys, and keeps others waiting while the result is held.
  /// Null if `stop` came first.
  Task<Subscription> take_turn(std::vector<std::string> keys, std::stop_token stop);

  /// The call with that id counts as running while this is held.
  [[nodiscard]] Subscription mark_running(const std::string& id);
  bool is_running(const std::string& id) const { return running_.contains(id); }
  /// How many runs have ended.
  uint64_t ends() const { return ends_; }

  struct Earlier {
    OnceRecord record;
    OnceKey key;
  };
  /// The call that makes one with these keys a repeat.
  Task<Result<std::optional<Earlier>>> find(const std::vector<OnceKey>& keys);

  /// Ends when the intent would outlive the machine. Fails with `conflict` if another call's came first.
  Task<Result<>> begin(const std::vector<OnceKey>& keys, OnceRecord record);

  /// A record for which it gives false is deleted.
  using Change = std::function<bool(OnceRecord&)>;
  /// Changes the call's records, as far as they are still there.
  Task<Result<>> update(std::vector<std::string> keys, std::string id, Change change);
  /// For an `update` that failed: tries it again until it is made or the hub stops.
  void update_later(std::vector<std::string> keys, std::string id, Change change);
  /// If the call has such an update, tries it now, and waits a moment for that.
  Task<> await_late_update(std::string id, std::stop_token stop);
  Task<> stop() { return background_.stop(); }

  struct Listed {
    OnceRecord record;
    std::string_view state;
  };
  /// One for each call, oldest first.
  Task<Result<std::vector<Listed>>> list();
  Task<Result<>> clear(std::string id);

  /// In a cluster: whether the node that made the call is still running it.
  std::function<Task<bool>(std::string node, std::string id)> runs_on;

  /// A turn or a run has ended.
  Signal freed;

 private:
  struct Update {
    std::vector<std::string> keys;
    std::string id;
    Change change;
  };
  Task<Result<>> make_late_updates();

  store::Store& store_;
  std::set<std::string> taken_;
  std::multiset<std::string> running_;
  uint64_t ends_ = 0;

  std::list<Update> late_;
  Background background_;
  Chore catching_up_{background_, "once.unsettled", [this] { return make_late_updates(); }};
};

}  // namespace mcphub::policy
