#include "daemon/state.h"

#include "daemon/identity/accounts.h"
#include "daemon/store/rocksdb_store.h"

namespace mcphub {

Result<store::HubSettings> settings_at_start(const store::v1::Hub& hub,
                                             const std::map<std::string, std::string>& given) {
  std::map<std::string, std::string> values(hub.settings().begin(), hub.settings().end());
  for (const auto& [key, value] : given) {
    if (auto known = store::find_setting<store::HubSettings>(key); !known) return fail(known.error());
    values.erase(key);
    if (!value.empty()) values[key] = value;
  }
  return store::read_settings<store::HubSettings>(values);
}

Task<Result<State>> State::open(Home home, std::map<std::string, std::string> given) {
  auto own = store::open_rocksdb(home.store());
  auto done = own ? co_await identity::ensure_owner(**own) : fail(own.error());
  const auto hub = done ? co_await store::read_one<store::v1::Hub>(**own, store::key::hub) : fail(done.error());
  const auto settings = hub ? settings_at_start(hub->value_or(store::v1::Hub()), given) : fail(hub.error());
  if (!settings) co_return fail(settings.error());
  State state{std::move(*own)};
  if (settings->etcd.empty() && given.contains("etcd")) done = co_await store::NodeStore::leave_cluster(*state.own);
  if (!done) co_return fail(done.error());
  if (settings->etcd.empty()) co_return state;

  auto node = co_await store::NodeStore::open(*state.own, *settings);
  if (!node) co_return fail(node.error());
  state.node = std::move(*node);
  done = co_await identity::ensure_owner(*state.node);
  if (done) co_return state;
  co_await state.close();
  co_return fail(done.error());
}

Task<> State::close() const {
  if (node) co_await node->close();
  co_await own->close();
}

}  // namespace mcphub
