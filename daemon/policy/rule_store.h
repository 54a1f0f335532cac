#pragma once

#include "daemon/policy/rule.h"
#include "daemon/store/store.h"

namespace mcphub::policy {

inline constexpr size_t max_rules = 10'000;

/// Stores the rule in place of one that says the same.
Task<Result<>> save_rule(store::Store& store, const Rule& rule);

/// A user's "always", for one tool or prompt, or with an empty name for the server.
Task<Result<>> save_consent(store::Store& store, std::string user, std::string server, std::string name);

/// Deletes the consents and approvals of a user or of a server that is gone, so that none of that name inherits them.
Task<Result<>> forget_consents(store::Store& store, std::string user, std::string server);

}  // namespace mcphub::policy
