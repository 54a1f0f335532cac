#pragma once

#include <map>

#include "common/base/listeners.h"
#include "daemon/store/store.h"
#include "daemon/supervisor/server_runner.h"

namespace mcphub::supervisor {

/// Keeps a runner for each configured server, and stores what they list. Event-loop thread only.
class Supervisor {
 public:
  Supervisor(Home home, store::Store& store, Logins& logins) : home_(std::move(home)), store_(store), logins_(logins) {}

  Logins& logins() const { return logins_; }

  /// For a node of a cluster, before the first `apply`.
  void set_placement(Placement& placement) { placement_ = &placement; }
  /// Call when instances have other homes.
  void follow_placement();

  /// Makes the runners match the configuration.
  void apply(const std::vector<std::shared_ptr<const ServerSpec>>& servers, Users users, upstream::Limits limits);

  /// Null if there is no such server.
  std::shared_ptr<ServerRunner> find(std::string_view name) const;

  /// Runs a server or a release that is not stored yet. If `apply` then brings a new server, it goes on running.
  std::shared_ptr<ServerRunner> begin_trial(std::shared_ptr<const ServerSpec> spec);

  /// Stops the server, unless `apply` has brought it.
  Task<> end_trial(std::shared_ptr<ServerRunner> runner);

  void end_session(const std::string& session);

  /// Ends when nothing runs of the removed servers of that name.
  Task<> await_removal(std::string name);

  /// Reports that an instance of the server has another list of resources.
  [[nodiscard]] Subscription on_resources_changed(
      std::function<void(const std::string&, const InstanceKey&)> listener) {
    return resource_listeners_.add(std::move(listener));
  }
  void note_resources_changed(const std::string& server, const InstanceKey& key) const {
    resource_listeners_.notify(server, key);
  }

  Task<> shut_down();

  /// A server, and a destination that its sandbox has refused for the first time.
  Listeners<const std::string&, const std::string&> refusals;

 private:
  std::shared_ptr<ServerRunner> make_runner(const std::string& name);
  Home home_;
  store::Store& store_;
  Logins& logins_;
  Placement* placement_ = nullptr;
  std::shared_ptr<upstream::Limits> limits_ = std::make_shared<upstream::Limits>();
  std::shared_ptr<const Users> users_;
  std::map<std::string, std::shared_ptr<ServerRunner>, std::less<>> runners_;
  std::map<std::string, std::shared_ptr<ServerRunner>> trials_;  ///< By the server's id.
  std::multimap<std::string, std::weak_ptr<ServerRunner>> removed_;
  Listeners<const std::string&, const InstanceKey&> resource_listeners_;
  bool shut_down_ = false;
};

}  // namespace mcphub::supervisor
