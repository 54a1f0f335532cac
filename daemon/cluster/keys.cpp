#include "daemon/cluster/keys.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/start_hints.h"

namespace mcphub::cluster {
namespace {

std::string share_the_key() {
  return "give every node a copy of the first one's key, with " + how_to_start("--key-file FILE");
}

}  // namespace

Task<Result<identity::Vault>> open_vault(store::NodeStore& store, Home home, identity::Vault::Opening opening) {
  const bool has_others =
      std::ranges::any_of(store.shared().mirror().under(store::key::node_leases),
                          [&](const store::Entry& lease) { return lease.key != store::key::node_leases + store.id(); });
  if (opening.forget_secrets && has_others)
    co_return fail(ErrorCode::failed, "other nodes of this cluster are running, so its key is not lost", {},
                   share_the_key());
  auto vault = co_await identity::Vault::open(store, std::move(home), std::move(opening));
  if (!vault && vault.error().hint == identity::wrong_key_hint()) vault.error().hint = share_the_key();
  co_return vault;
}

Task<Result<std::string>> open_peer_key(store::Store& store, const identity::Vault& vault, bool replace) {
  const std::string& name = store::key::peer_key;
  for (;;) {
    const auto entry = co_await store.get(name);
    if (!entry) co_return fail(entry.error());
    if (auto key = *entry ? vault.reveal(store::decode<store::v1::Secret>(**entry).value_or(store::v1::Secret()))
                          : std::nullopt)
      co_return *key;
    if (*entry && !replace)
      co_return fail(ErrorCode::failed,
                     fmt::format("the key in {} is not that of the cluster", vault.key_file().string()), {},
                     share_the_key());
    const auto made =
        co_await store.commit({.conditions = {{name, *entry ? (*entry)->version : store::absent}},
                               .puts = {{name, vault.wrap(name, random_bytes(seal_key_size)).SerializeAsString()}}});
    if (!made && made.error().code != ErrorCode::conflict) co_return fail(made.error());
  }
}

}  // namespace mcphub::cluster
