#pragma once

#include "daemon/gateway/call.h"
#include "daemon/gateway/claims.h"

namespace mcphub::gateway {

/// Turns a server's reply into the hub's: its URIs as hosts know them, its questions labelled, and nothing cached for
/// other users.
void put_in_hosts_terms(const Call& call, Verdict& verdict, Claims& claims);

Verdict no_suggestions();

/// No suggestions, if the call asks for some of a server that has none.
std::optional<Verdict> complete_without_server(const Call& call);

}  // namespace mcphub::gateway
