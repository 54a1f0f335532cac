#pragma once

#include "daemon/config/present.h"
#include "mcphub/v1/config.pb.h"

namespace mcphub::config {

/// What it takes to make a hub as a file says.
struct Plan {
  v1::ApplyResponse report;  ///< The steps and the warnings.
  /// All but the servers below.
  store::Transaction changes;
  std::set<std::string> to_prepare;
  std::set<std::string> to_remove;

  /// As they are going to be.
  store::HubSettings settings;
  std::map<std::string, std::string> registry_urls;
};

struct Wish {
  Configuration configuration;
  Lock lock;
  bool prune = false;
  bool no_check = false;
  std::string user;
};

Result<Plan> make_plan(const Wish& wish, const Present& present, const identity::Vault& vault);

/// The text with the values of the secrets that it names, for what is not stored as a template.
Result<std::string> with_secrets(const std::string& text, const gateway::Snapshot& snapshot,
                                 const identity::Vault& vault);

/// Ties an entry to the server that was made of it, whose export may well say more.
std::string applied_hash(const store::v1::Server& entry, const store::v1::Server& record,
                         const gateway::Snapshot& snapshot);

}  // namespace mcphub::config
