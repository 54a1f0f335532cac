#pragma once

#include "daemon/gateway/snapshot.h"

namespace mcphub::gateway {

/// Gives servers their credentials, and each user a personal server of their own.

/// Puts the values of the shared secrets into the server's spec, and the names of the personal ones.
void give_secrets(const Snapshot& snapshot, const identity::Vault& vault, Server& server);

/// The spec of each user who has every personal secret that it uses, or if it uses none a login.
std::map<std::string, std::shared_ptr<supervisor::ServerSpec>> specs_of_users(const Snapshot& snapshot,
                                                                              const identity::Vault& vault,
                                                                              const supervisor::ServerSpec& spec);

/// A personal server that lists nothing without a credential gets one tool, which says how to give it one.
void place_stand_in(Server& server);

/// Below `key::personal`.
inline std::string login_name_of(const std::string& user, const std::string& server_id) {
  return user + "/@" + server_id;
}

/// Fails if the user has not set each personal secret that it uses.
Result<> check_own_secrets(const Snapshot& snapshot, const supervisor::ServerSpec& spec, const std::string& user);

/// The keys of what was given to whoever the user was linked to, if `linked` is now another's: their tokens from single
/// sign-on, and unless it is the provider that changed, their secrets and logins.
std::vector<std::string> ended_by_relinking(const Snapshot& snapshot, const store::v1::User& linked);

}  // namespace mcphub::gateway
