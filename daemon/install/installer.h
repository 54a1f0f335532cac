#pragma once

#include <set>
#include "daemon/identity/vault.h"
#include "daemon/install/package_folders.h"
#include "daemon/install/staging.h"
#include "daemon/supervisor/supervisor.h"

namespace mcphub::install {

/// Brings servers in, changes their version and takes them out. A version is fetched into a folder of its own, started
/// and listed, and only then made current by one store write; a failure before that leaves what was there.
/// Event-loop thread only.
class Installer {
 public:
  /// `await_snapshot` ends when what has been stored is in force.
  Installer(const Home& home, store::Store& store, const identity::Vault& vault, Registries& registries,
            supervisor::Supervisor& supervisor, std::function<Task<>()> await_snapshot)
      : home_(home),
        store_(store),
        vault_(vault),
        registries_(registries),
        supervisor_(supervisor),
        folders_(home, store),
        await_snapshot_(std::move(await_snapshot)) {}

  /// `secrets` are new ones that the server uses, which are stored with it or not at all.
  Task<Result<>> add(Order& order, std::map<std::string, std::string> secrets = {});
  Task<Result<Outcome>> install(Order& order);
  Task<Result<Outcome>> update(Order& order);

  /// Makes the previous version current, and the present one the previous.
  Task<Result<>> roll_back(const Order& order);

  /// Its instances get successors with the new grants.
  Task<Result<>> change_grants(std::string name, std::function<void(store::v1::Grants&)> change, std::stop_token stop);

  /// Gives the data directory if it was kept. `purge` also deletes what an earlier removal kept.
  Task<Result<std::string>> remove(std::string name, bool purge);

  /// Waits until nothing runs for a user who was just removed, and sets their data aside.
  Task<Result<>> clear_user(std::string user);

  /// Keeps all other installs, updates and removals off while it is held. `work` says why.
  Result<Subscription> hold_all(std::string work);

  /// These three need `hold_all`. The first does all of `add` or `install` but the storing, into the order's
  /// preparation; the server may be in place of one that there is.
  Task<Result<>> prepare(Order& order);
  /// Stores what was prepared, the removals and the other changes, all or nothing.
  Task<Result<>> commit(std::vector<const Preparation*> prepared, std::set<std::string> removed,
                        store::Transaction others);
  Task<> abandon(std::vector<const Preparation*> prepared);

  /// Clears what a hub that was killed left. Nothing may be installing or running. Unless `is_whole`, the home has
  /// packages and data that the store does not know yet, and those stay.
  Task<Result<>> sweep(bool is_whole);

  /// Deletes the server's versions that another node has made needless. False if that has to wait.
  Task<bool> tidy(std::string name);

 private:
  /// Keeps other installs, updates and removals off a name while it is held.
  using Claim = std::shared_ptr<void>;
  using Secrets = std::map<std::string, std::string>;

  Result<Claim> claim(const std::string& name, bool is_new);
  Task<Result<>> check_sandbox(const store::v1::Server& server, std::stop_token stop);
  /// `current` is null for an install.
  Task<Result<Outcome>> bring(Order& order, registry::Circumstances circumstances, const store::v1::Server* current);
  Task<Result<Outcome>> decide(const Staging& staging, const Found& found, registry::Plan plan,
                               const store::v1::Server* current);
  Task<Result<Outcome>> carry_out(const Staging& staging, registry::Plan plan, const store::v1::Server* current);
  Task<Result<std::shared_ptr<supervisor::ServerSpec>>> checked_spec(store::v1::Server server, Secrets new_secrets,
                                                                     const Order& order);
  /// No directory if there was no trial, or what it listed is its user's own.
  Task<Result<std::optional<store::v1::Directory>>> run_trial(const Order& order, supervisor::ServerRunner& trial,
                                                              store::v1::Server& server);
  Task<Result<>> try_and_store(const Order& order, store::v1::Server server, Secrets new_secrets, bool is_new);
  Task<> discard_trial_data(std::string name);

  Home home_;
  store::Store& store_;
  const identity::Vault& vault_;
  Registries& registries_;
  supervisor::Supervisor& supervisor_;
  PackageFolders folders_;
  std::function<Task<>()> await_snapshot_;
  std::set<std::string> claimed_;
  std::string held_for_;
};

}  // namespace mcphub::install
