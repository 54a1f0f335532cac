#pragma once

#include <map>
#include <memory>
#include <unordered_map>

#include "daemon/gateway/directory.h"
#include "daemon/gateway/server_rules.h"
#include "daemon/identity/accounts.h"
#include "daemon/identity/vault.h"
#include "daemon/policy/profile.h"
#include "daemon/policy/rule.h"
#include "daemon/store/records.h"
#include "daemon/supervisor/server_spec.h"

namespace mcphub::gateway {

struct Server {
  std::shared_ptr<const supervisor::ServerSpec> spec;
  std::shared_ptr<const Directory> directory;
  store::Version record_version = store::absent;
  store::Version directory_version = store::absent;
  std::set<std::string> secret_names;
  std::shared_ptr<const ServerRules> rules = std::make_shared<ServerRules>();
  /// If it is personal: the server as each user has it who has given it a credential.
  std::map<std::string, std::shared_ptr<Server>> of_users;

  /// Itself unless it only has a stand-in, and then as each user has it who has listed.
  std::vector<const Server*> listings() const;
  const Server& for_user(const std::string& user) const {
    const auto own = of_users.find(user);
    return own == of_users.end() ? *this : *own->second;
  }

  const std::string& name() const { return spec->record.name(); }
  mcp::Risk risk_of(const Item& item) const;
};

/// Below this, by the hash of a source or a registry's URL: how mcphub.toml wrote it, with the names of its secrets.
inline const std::string spellings_prefix = store::key::config + "spelling/";

struct Route {
  const Server* server = nullptr;
  const Item* item = nullptr;
};

/// Each differs between two views exactly when what they list does. Resources themselves are not stored, so theirs
/// follows only the templates and the servers that have any.
struct Versions {
  std::string tools, prompts, resources;
};

/// The whole configuration at one moment. It never changes, and a request holds one from start to end.
struct Snapshot {
  store::v1::Hub hub;
  store::HubSettings settings;
  identity::Accounts accounts;
  std::map<std::string, store::v1::Secret> secrets;   ///< Sealed.
  std::map<std::string, store::v1::Secret> personal;  ///< The same for users' own, and logins.
  std::map<std::string, std::string> spellings;       ///< By their keys.

  std::shared_ptr<const re2::RE2> any_secret;  ///< For the audit log. May be null.
  struct StoredRule {
    std::shared_ptr<const policy::Rule> rule;
    store::Version version = store::absent;
  };
  std::map<std::string, StoredRule> rules;  ///< By id.
  std::map<std::string, policy::Profile> profiles;
  std::map<std::string, Server, std::less<>> servers;
  /// By public name, but for personal servers.
  using Routes = std::unordered_map<std::string_view, Route>;
  Routes tools;
  Routes prompts;

  /// What `View::versions` has worked out, by all that a view depends on. Event-loop thread only.
  mutable std::unordered_map<std::string, Versions> known_versions;
};

/// Builds a snapshot from the store, sharing what has not changed with `previous`.
Task<Result<std::shared_ptr<const Snapshot>>> load_snapshot(store::Store& store, const identity::Vault& vault,
                                                            std::shared_ptr<const Snapshot> previous);

/// Holds the current snapshot, and builds a new one whenever the store changes. If that fails, the old one stays in
/// force and the build is tried again. Event-loop thread only.
class Snapshots {
 public:
  Snapshots(store::Store& store, const identity::Vault& vault) : store_(store), vault_(vault) {}

  /// Loads the first snapshot.
  Task<Result<>> start();

  /// Stops following the store.
  Task<> stop();

  const std::shared_ptr<const Snapshot>& current() const { return current_; }

  /// While no new snapshot can be built: why, and since when.
  struct Fault {
    Error error;
    TimePoint since;
  };
  const std::optional<Fault>& fault() const { return fault_; }

  /// Ends when every change committed so far is in force, or building has failed.
  Task<> settled();
  /// The same, and then for a moment at most until they are on a cluster's other nodes too.
  Task<> settled_everywhere();
  std::function<Task<>()> await_other_nodes;

  [[nodiscard]] Subscription on_change(std::function<void(const Snapshot&)> listener) {
    return listeners_.add(std::move(listener));
  }

 private:
  void note_change();
  Task<> rebuild();
  void await_expiry();

  store::Store& store_;
  const identity::Vault& vault_;
  std::shared_ptr<const Snapshot> current_ = std::make_shared<Snapshot>();
  Subscription watch_;
  Listeners<const Snapshot&> listeners_;
  uint64_t changes_ = 0;
  uint64_t changes_built_ = 0;
  bool building_ = false;
  Signal built_;
  Timer retry_;
  Timer expiry_;
  std::optional<Fault> fault_;
};

}  // namespace mcphub::gateway
