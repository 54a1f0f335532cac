#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/base/listeners.h"
#include "common/base/result.h"
#include "common/base/task.h"

namespace mcphub::store {

/// Counts the store's commits. An entry has that of the commit that last wrote it.
using Version = uint64_t;
inline constexpr Version absent = 0;

struct Entry {
  std::string key;
  std::string value;
  Version version = absent;
  int64_t expires_ms = 0;  ///< 0 for never.

  bool has_expired() const { return expires_ms != 0 && expires_ms <= unix_millis(); }
};

/// Changes that are made together or not at all, and only if every condition holds.
struct Transaction {
  static constexpr size_t max_keys = 100;
  static constexpr size_t max_bytes = 1U << 20U;

  struct Condition {
    std::string key;
    Version version;
  };
  struct Put {
    std::string key;
    std::string value;
    std::optional<Duration> lifetime;
  };

  std::vector<Condition> conditions;
  std::vector<Put> puts;
  std::vector<std::string> deletes;
  /// False where the change may be lost with the machine's power. It still survives the hub's death.
  bool synced = true;

  Result<> check_size() const;
  /// Adds a put of the entry, for as long as that has left.
  void put(Entry entry);
};

/// Ordered keys with values, some of which expire. Event-loop thread only; nothing here blocks it.
class Store {
 public:
  virtual ~Store() = default;

  virtual Task<Result<std::optional<Entry>>> get(std::string key) = 0;

  /// In key order, as of one moment.
  virtual Task<Result<std::vector<Entry>>> scan(std::string prefix) = 0;

  /// These two never wait for another machine, and so may lack the last moment's changes that it did not report yet.
  /// They are for the keys that calls read: see `EtcdMirror::covers`.
  virtual Task<Result<std::optional<Entry>>> recall(std::string key) { return get(std::move(key)); }
  virtual Task<Result<std::vector<Entry>>> recall_all(std::string prefix) { return scan(std::move(prefix)); }

  /// Whether other hubs write to it too.
  virtual bool is_shared() const { return false; }

  /// Fails with `conflict` if a condition does not hold, and with `invalid` past a transaction's limits.
  virtual Task<Result<Version>> commit(Transaction transaction) = 0;

  /// Reports each key under `prefix` that a commit writes or deletes, in order, and this hub's own before
  /// `commit` ends. Expiry need not be reported. A store that has missed changes reports the prefix itself.
  [[nodiscard]] virtual Subscription watch(std::string prefix, std::function<void(const std::string& key)> changed) = 0;

  /// Makes an embedded store in a new directory, with all that this one holds at one moment.
  virtual Task<Result<>> copy_to(fs::path directory) = 0;

  /// Ends when nothing is in progress. Call it before destroying a store that others may still be using.
  virtual Task<> close() = 0;
};

}  // namespace mcphub::store
