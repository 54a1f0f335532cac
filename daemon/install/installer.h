#pragma once

#include <set>

#include "daemon/supervisor/supervisor.h"
#include "registry/npm.h"

namespace mcphub::install {

/// Brings servers in and takes them out. A server is fetched into a folder of its own, started and listed, and only
/// then made current by one store write; a failure before that leaves nothing. Event-loop thread only.
class Installer {
 public:
  /// `await_snapshot` ends when what has been stored is in force.
  Installer(Home home, store::Store& store, supervisor::Supervisor& supervisor, std::function<Task<>()> await_snapshot)
      : home_(std::move(home)), store_(store), supervisor_(supervisor), await_snapshot_(std::move(await_snapshot)) {}

  struct Order {
    store::v1::Server server;  ///< For `install`, its name may be empty and its package is filled in.
    std::string user;          ///< Whose instance is tried.
    bool check = true;
    bool dry_run = false;
    registry::FetchOptions fetch;
  };

  Task<Result<>> add(Order& order);
  Task<Result<>> install(std::string source, Order& order);

  /// Gives the data directory if it was kept. `purge` also deletes what an earlier removal kept.
  Task<Result<std::string>> remove(std::string name, bool purge);

  /// Waits until nothing runs for a user who was just removed, and sets their data aside.
  Task<Result<>> clear_user(std::string user);

  /// Deletes what interrupted installs and removals left. Nothing may be installing.
  Task<Result<>> sweep();

 private:
  /// Keeps other installs and removals off a name while it is held.
  using Claim = std::shared_ptr<void>;
  Result<Claim> claim(const std::string& name);
  Result<Claim> claim_new(store::v1::Server& server);

  Task<Result<>> fetch_and_add(registry::NpmSpec spec, Order& order);
  Task<Result<>> try_and_store(const Order& order);

  Home home_;
  store::Store& store_;
  supervisor::Supervisor& supervisor_;
  std::function<Task<>()> await_snapshot_;
  std::set<std::string> claimed_;
};

}  // namespace mcphub::install
