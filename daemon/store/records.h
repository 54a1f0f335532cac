#pragma once

#include <string>
#include <string_view>

#include "common/base/loop.h"
#include "daemon/store/store.h"
#include "mcphub/store/v1/records.pb.h"

/// Where each kind of record is kept, and typed access to them.
namespace mcphub::store {

namespace key {
/// Everything below this goes into the snapshot.
inline const std::string config = "config/";
inline const std::string hub = "config/hub";
inline const std::string servers = "config/server/";
inline const std::string directories = "config/directory/";  ///< SERVER, or SERVER/USER.
inline const std::string users = "config/user/";
inline const std::string tokens = "config/token/";
inline const std::string secrets = "config/secret/";
inline const std::string registries = "config/registry/";
inline const std::string rules = "config/rule/";
inline const std::string profiles = "config/profile/";
inline const std::string personal = "config/personal/";      ///< USER/SECRET, or USER/@SERVER-ID for a login.
inline const std::string removed_users = "config/removed/";  ///< Those whom single sign-on is not to bring back.
inline const std::string journal = "config/journal";
inline const std::string sessions = "session/";
inline const std::string approvals = "approval/";
inline const std::string once = "once/";
inline const std::string blobs = "blob/";
inline const std::string claims = "claim/";
inline const std::string engines = "engine/";
inline const std::string tasks = "task/";
inline const std::string tasks_by_owner = "task-of/";
inline const std::string state_key = "key/request-state";
inline const std::string spent_states = "spent/";
inline const std::string publications = "published/";
inline const std::string oauth_clients = "oauth/client/";
inline const std::string oauth_flows = "oauth/flow/";
inline const std::string oauth_refreshes = "oauth/refresh/";
/// These are only in a cluster.
inline const std::string cluster = "cluster/";
inline const std::string cluster_id = "cluster/id";
inline const std::string peer_key = "cluster/key";
inline const std::string nodes = "cluster/node/";
inline const std::string node_leases = "cluster/lease/";
inline const std::string homes = "cluster/home/";  ///< user/NAME, or server/NAME.
inline const std::string package_pins = "pin/";
inline const std::string own_node = "node/";  ///< In a node's own store, as are the engines.
inline const std::string own_users = "node/user/";
}  // namespace key

template <class Record>
Result<Record> decode(const Entry& entry) {
  Record record;
  if (!record.ParseFromString(entry.value))
    return fail(ErrorCode::failed, "the stored record " + entry.key + " is damaged");
  return record;
}

/// Reads the record, lets `change` edit it, and writes it back; again if another change came between.
/// `missing` is the error if there is no such record.
template <class Record>
Task<Result<>> update(Store& store, std::string key, Error missing, std::function<Result<>(Record&)> change) {
  for (int attempts_left = 100;; --attempts_left) {
    auto entry = co_await store.get(key);
    if (!entry) co_return fail(entry.error());
    if (!*entry) co_return fail(missing);
    auto record = decode<Record>(**entry);
    if (!record) co_return fail(record.error());
    if (auto changed = change(*record); !changed) co_return changed;
    auto done =
        co_await store.commit({.conditions = {{key, (*entry)->version}}, .puts = {{key, record->SerializeAsString()}}});
    if (done) co_return Result<>();
    if (done.error().code != ErrorCode::conflict || attempts_left == 0) co_return fail(done.error());
  }
}

/// Deletes the records below a prefix that `is_doomed`, one at a time.
template <class Record>
Task<Result<>> delete_where(Store& store, std::string prefix, std::function<bool(const Record&)> is_doomed) {
  auto entries = co_await store.scan(std::move(prefix));
  if (!entries) co_return fail(entries.error());
  for (const Entry& entry : *entries) {
    if (auto record = decode<Record>(entry); !record || !is_doomed(*record)) continue;
    if (auto done = co_await store.commit({.deletes = {entry.key}}); !done) co_return fail(done.error());
  }
  co_return Result<>();
}

/// For an entry that its reader was told of, perhaps by another node a moment ago.
inline Task<Result<std::optional<Entry>>> recall_or_get(Store& store, std::string key) {
  auto entry = co_await store.recall(key);
  if (entry && !*entry && store.is_shared()) entry = co_await store.get(std::move(key));
  co_return entry;
}

/// Nothing if there is no such record.
template <class Record>
Task<Result<std::optional<Record>>> read_one(Store& store, std::string key) {
  auto entry = co_await store.get(std::move(key));
  if (!entry) co_return fail(entry.error());
  if (!*entry) co_return std::nullopt;
  auto record = decode<Record>(**entry);
  if (!record) co_return fail(record.error());
  co_return std::move(*record);
}

/// Every record below a prefix, in key order.
template <class Record>
Task<Result<std::vector<Record>>> read_all(Store& store, std::string prefix) {
  auto entries = co_await store.scan(std::move(prefix));
  if (!entries) co_return fail(entries.error());
  std::vector<Record> records;
  for (const Entry& entry : *entries) {
    auto record = decode<Record>(entry);
    if (!record) co_return fail(record.error());
    records.push_back(std::move(*record));
  }
  co_return records;
}

}  // namespace mcphub::store
