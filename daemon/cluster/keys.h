#pragma once

#include "daemon/identity/vault.h"
#include "daemon/store/node_store.h"

namespace mcphub::cluster {

/// `Vault::open` for a node. It gives up no secret while another node, which has the key, is running.
Task<Result<identity::Vault>> open_vault(store::NodeStore& store, Home home, identity::Vault::Opening opening);

/// The key that nodes seal their messages with. The first node makes it, and stores it under the vault's key, so this
/// fails on a node that has another; unless that is to `replace` one which is lost.
Task<Result<std::string>> open_peer_key(store::Store& store, const identity::Vault& vault, bool replace);

}  // namespace mcphub::cluster
