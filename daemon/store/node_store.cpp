#include "daemon/store/node_store.h"

#include "common/base/crypto.h"
#include "daemon/store/rocksdb_store.h"

namespace mcphub::store {
namespace {

const std::string own_id_key = key::own_node + "id";
const std::string own_cluster_key = key::own_node + "cluster";
/// Apart from the hub's record, so that the home's own secrets can still be opened after it has left.
const std::string own_key_file_key = key::own_node + "key-file";

/// The key's value, which is made up if there is none.
Task<Result<std::string>> id_at(Store& store, std::string key) {
  const auto made = co_await store.commit({.conditions = {{key, absent}}, .puts = {{key, hex(random_bytes(6))}}});
  const auto entry = made || made.error().code == ErrorCode::conflict ? co_await store.get(key) : fail(made.error());
  if (!entry) co_return fail(entry.error());
  co_return entry->value_or(Entry()).value;
}

Task<Result<>> check_cluster(Store& own, Store& shared) {
  const auto expected = co_await own.get(own_cluster_key);
  const auto found = expected ? co_await shared.recall(key::cluster_id) : fail(expected.error());
  if (!found) co_return fail(found.error());
  if (*expected && (*expected)->value != found->value_or(Entry()).value)
    co_return fail(
        ErrorCode::failed, "this home is a node of another cluster",
        *found ? "etcd has a different one at that prefix" : "etcd has none at that prefix",
        "check --etcd and etcd-prefix, or restore etcd; to leave that cluster, start it once with --etcd ''");
  const auto id = *found ? "" : co_await id_at(shared, key::cluster_id);
  co_return id ? Result<>() : fail(id.error());
}

bool is_own_key(std::string_view key) {
  return key.starts_with(key::engines) || key.starts_with(key::own_node);
}

void drop_settings(v1::Hub& hub, bool (*is_dropped)(std::string_view)) {
  auto& settings = *hub.mutable_settings();
  for (auto at = settings.begin(); at != settings.end();)
    at = is_dropped(at->first) ? settings.erase(at) : std::next(at);
}

void copy_node_settings(const v1::Hub& from, v1::Hub& to) {
  drop_settings(to, is_node_setting);
  for (const auto& [key, value] : from.settings()) {
    if (is_node_setting(key)) (*to.mutable_settings())[key] = value;
  }
}

}  // namespace

Task<Result<std::unique_ptr<NodeStore>>> NodeStore::open(Store& own, HubSettings settings) {
  const auto hub = co_await read_one<v1::Hub>(own, key::hub);
  const auto key_file = hub ? co_await own.get(own_key_file_key) : fail(hub.error());
  const auto id = key_file ? co_await id_at(own, own_id_key) : fail(key_file.error());
  auto shared = id ? co_await EtcdStore::open(std::move(settings)) : fail(id.error());
  if (!shared) co_return fail(shared.error());
  auto store = std::make_unique<NodeStore>(own, std::move(*shared), *id, hub->value_or(v1::Hub()));
  store->key_file_ = *key_file ? (*key_file)->value : store->own_hub_.key_file();
  const auto checked = co_await check_cluster(own, store->shared());
  if (checked) co_return store;
  co_await store->close();
  co_return fail(checked.error());
}

Task<Result<>> NodeStore::stay_in_cluster() {
  const auto id = co_await shared_->recall(key::cluster_id);
  const auto done =
      id ? co_await own_.commit({.puts = {{own_cluster_key, id->value_or(Entry()).value}}}) : fail(id.error());
  co_return done ? Result<>() : fail(done.error());
}

Task<Result<>> NodeStore::leave_cluster(Store& own) {
  const auto done = co_await own.commit({.deletes = {own_cluster_key}});
  co_return done ? Result<>() : fail(done.error());
}

bool NodeStore::is_portable(std::string_view key) {
  return !is_own_key(key) && !key.starts_with(key::cluster) && !key.starts_with(key::package_pins);
}

Store& NodeStore::store_of(std::string_view key) {
  return is_own_key(key) ? own_ : *shared_;
}

void NodeStore::add_own_part(Entry& entry) const {
  auto hub = entry.key == key::hub ? decode<v1::Hub>(entry) : fail(Error());
  if (!hub) return;
  copy_node_settings(own_hub_, *hub);
  hub->set_node(id_);
  hub->set_key_file(key_file_);
  entry.value = hub->SerializeAsString();
}

Task<Result<std::optional<Entry>>> NodeStore::with_own_part(Task<Result<std::optional<Entry>>> read) const {
  auto entry = co_await std::move(read);
  if (entry && *entry) add_own_part(**entry);
  co_return entry;
}

Task<Result<std::vector<Entry>>> NodeStore::with_own_part(Task<Result<std::vector<Entry>>> read) const {
  auto entries = co_await std::move(read);
  if (!entries) co_return entries;
  for (Entry& entry : *entries) add_own_part(entry);
  co_return entries;
}

Task<Result<std::optional<Entry>>> NodeStore::get(std::string key) {
  return with_own_part(store_of(key).get(key));
}

Task<Result<std::optional<Entry>>> NodeStore::recall(std::string key) {
  return with_own_part(store_of(key).recall(key));
}

Task<Result<std::vector<Entry>>> NodeStore::scan(std::string prefix) {
  return with_own_part(store_of(prefix).scan(prefix));
}

Task<Result<std::vector<Entry>>> NodeStore::recall_all(std::string prefix) {
  return with_own_part(store_of(prefix).recall_all(prefix));
}

Task<Result<Version>> NodeStore::commit(Transaction transaction) {
  if (transaction.puts.empty() ? !transaction.deletes.empty() && is_own_key(transaction.deletes[0])
                               : is_own_key(transaction.puts[0].key))
    co_return co_await own_.commit(std::move(transaction));
  std::optional<v1::Hub> given;
  for (Transaction::Put& put : transaction.puts) {
    if (put.key != key::hub) continue;
    auto hub = decode<v1::Hub>({put.key, put.value});
    if (!hub) co_return fail(hub.error());
    // A node may be writing out a journal that another has made.
    if (hub->node() == id_) given = *hub;
    copy_node_settings({}, *hub);
    hub->clear_key_file();
    hub->clear_node();
    put.value = hub->SerializeAsString();
  }
  auto version = co_await shared_->commit(std::move(transaction));
  if (!version || !given) co_return version;
  copy_node_settings(*given, own_hub_);
  key_file_ = given->key_file();
  const auto kept =
      co_await own_.commit({.puts = {{key::hub, own_hub_.SerializeAsString()}, {own_key_file_key, key_file_}}});
  co_return kept ? version : kept;
}

Subscription NodeStore::watch(std::string prefix, std::function<void(const std::string&)> changed) {
  Subscription own = own_.watch(prefix, changed);
  return std::make_shared<std::pair<Subscription, Subscription>>(std::move(own),
                                                                 shared_->watch(std::move(prefix), std::move(changed)));
}

Task<Result<>> NodeStore::copy_to(fs::path directory) {
  auto entries = co_await scan({});
  const auto engines = entries ? co_await own_.scan(key::engines) : fail(entries.error());
  if (!engines) co_return fail(engines.error());
  std::erase_if(*entries, [](const Entry& entry) { return !is_portable(entry.key); });
  entries->insert(entries->end(), engines->begin(), engines->end());
  for (Entry& entry : *entries) {
    auto hub = entry.key == key::hub ? decode<v1::Hub>(entry) : fail(Error());
    if (!hub) continue;
    drop_settings(*hub, is_joining_setting);
    hub->clear_node();
    entry.value = hub->SerializeAsString();
  }
  co_return co_await save_as_rocksdb(std::move(*entries), std::move(directory));
}

}  // namespace mcphub::store
