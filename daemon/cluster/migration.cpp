#include "daemon/cluster/migration.h"

#include <fmt/format.h>

#include "daemon/install/replica.h"
#include "daemon/store/journal.h"

namespace mcphub::cluster {
namespace {

namespace key = store::key;

/// It is written with the rest, so that it is there whether or not etcd's answer came.
std::string migrated_key(const store::NodeStore& store) {
  return key::cluster + "migrated/" + store.id();
}

/// Whether there is more than a new hub has, and than signing in to look at it leaves.
bool holds_state(const std::vector<store::Entry>& configuration) {
  size_t users = 0;
  for (const store::Entry& entry : configuration) {
    if (entry.key.starts_with(key::users)) {
      ++users;
    } else if (entry.key.starts_with(key::tokens)) {
      if (!store::decode<store::v1::Token>(entry).value_or(store::v1::Token()).console()) return true;
    } else if (entry.key != key::hub && entry.key != key::registries + "official") {
      return true;
    }
  }
  return users > 1;
}

/// The home's settings, with those that the cluster was given since over them.
std::string merged_hub(const store::Entry& own, const store::v1::Hub& shared) {
  auto hub = store::decode<store::v1::Hub>(own).value_or(shared);
  for (const auto& [name, value] : shared.settings()) (*hub.mutable_settings())[name] = value;
  return hub.SerializeAsString();
}

Task<Result<>> share_pins(Hub& hub, store::v1::Server server) {
  for (const store::v1::Server* release : {&std::as_const(server), &server.previous()}) {
    if (release->package().folder().empty()) continue;
    if (auto shared = co_await install::share_pin(hub.store, hub.home, *release); !shared) co_return shared;
  }
  co_return Result<>();
}

Task<Result<>> check_migration(Parts& parts, const identity::Vault& vault, const std::vector<store::Entry>& present) {
  Hub& hub = parts.hub;
  const auto is_due = co_await is_unmigrated(hub.store);
  const auto secrets = is_due ? co_await identity::read_sealed(hub.store.own()) : fail(is_due.error());
  if (!secrets) co_return fail(secrets.error());
  parts.is_unmigrated = *is_due;
  if (!*is_due)
    co_return fail(ErrorCode::failed, "there is nothing to migrate",
                   "this node's home has no single hub's state, or that was migrated before");
  if (holds_state(present))
    co_return fail(ErrorCode::failed, "the cluster has a state of its own", "a migration does not merge two",
                   "use another etcd-prefix, or carry the configuration over with mcphub export and apply");
  if (!secrets->empty() &&
      std::ranges::none_of(*secrets, [&](const auto& secret) { return vault.reveal(secret).has_value(); }))
    co_return fail(ErrorCode::failed, "the cluster's key is not that of this home's secrets", {},
                   "begin a cluster under another etcd-prefix, with the key that the hub had");
  co_return Result<>();
}

}  // namespace

Task<Result<bool>> is_unmigrated(store::NodeStore& store) {
  const auto mark = co_await store.get(migrated_key(store));
  const auto configuration = mark ? co_await store.own().scan(key::config) : fail(mark.error());
  if (!configuration) co_return fail(configuration.error());
  co_return !*mark && holds_state(*configuration);
}

Task<Result<>> migrate(Parts& parts, const identity::Vault& vault, v1::MigrateResponse& report) {
  Hub& hub = parts.hub;
  const auto held = hub.installer.hold_all("a migration");
  const auto present = held ? co_await hub.store.scan(key::config) : fail(held.error());
  auto done = present ? co_await check_migration(parts, vault, *present) : fail(present.error());
  if (done) done = co_await store::finish_journal(hub.store.own());
  auto entries = done ? co_await hub.store.own().scan({}) : fail(done.error());
  if (!entries) co_return fail(entries.error());

  store::Transaction change{.puts = {{migrated_key(hub.store), ""}}};
  for (const store::Entry& entry : *present) {
    if (!std::ranges::binary_search(*entries, entry.key, {}, &store::Entry::key)) change.deletes.push_back(entry.key);
  }
  for (store::Entry& entry : *entries) {
    if (!store::NodeStore::is_portable(entry.key)) continue;
    if (entry.key == key::hub) entry.value = merged_hub(entry, hub.snapshots.current()->hub);
    if (entry.key.starts_with(key::users)) {
      const std::string name = entry.key.substr(key::users.size());
      change.puts.push_back({Homes::key_of({}, name), hub.store.id()});

      report.set_users(report.users() + 1);
    } else if (entry.key.starts_with(key::servers)) {
      change.puts.push_back({Homes::key_of(entry.key.substr(key::servers.size()), {}), hub.store.id()});
      done = co_await share_pins(hub, store::decode<store::v1::Server>(entry).value_or(store::v1::Server()));
      if (!done) co_return done;
      report.set_servers(report.servers() + 1);
    }
    report.set_records(report.records() + 1);
    change.put(std::move(entry));
  }
  done = co_await store::commit_large(hub.store, std::move(change));
  if (!done) co_return done;
  parts.is_unmigrated = false;
  co_await hub.snapshots.settled();
  co_return co_await hub.store.stay_in_cluster();
}

}  // namespace mcphub::cluster
