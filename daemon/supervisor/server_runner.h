#pragma once

#include <map>
#include <set>

#include "daemon/supervisor/instance.h"

namespace mcphub::supervisor {

/// What the runners need to know of the hub's users.
struct Users {
  std::string owner;
  std::map<std::string, std::string> ids;  ///< By their names.

  bool operator==(const Users&) const = default;
};

struct ServerStatus {
  struct OfInstance {
    std::string user;
    State state;
    int pid;
    std::string node;  ///< Empty for this one.
  };

  State state = State::idle;
  int pid = 0;
  int restarts = 0;
  std::optional<Error> last_error;
  std::optional<Error> listing_error;
  bool unattributed = false;
  std::set<std::string> refused;
  std::vector<OfInstance> instances;
  bool needs_login = false;
};

/// Starts, watches and stops the instances of one server. Event-loop thread only.
class ServerRunner : public std::enable_shared_from_this<ServerRunner> {
 public:
  ServerRunner(Home home, std::shared_ptr<const upstream::Limits> limits, Logins* logins,
               std::function<void(const std::string& destination)> on_refused);

  /// Must come first. Running instances follow the new settings at once. Another release, or another value of a
  /// secret, gives each a successor, and lets its calls in flight finish.
  void configure(std::shared_ptr<const ServerSpec> spec, std::shared_ptr<const Users> users);

  /// Ends the trial. From now on every listing goes to `save`, the present one included.
  void adopt(ServerContext::Save save, std::function<void(const InstanceKey&)> on_resources_changed,
             Placement* placement);

  /// Stops the instances that belong on another node, and starts those that now have to run on this one.
  void follow_placement();

  /// Waits until an instance is ready for that user and session, starting one if need be.
  /// Concurrent callers share one start. Fails at once if the server was stopped by hand.
  /// `parked` is the state of a call that is to be continued, which an outgoing instance may have.
  Task<Result<Lease>> acquire(InstanceKey caller, std::stop_token stop, std::string parked = {});

  /// Starts the user's instance, and gives what the server lists.
  Task<Result<store::v1::Directory>> start_and_list(std::string user, std::stop_token stop);

  /// Starts afresh every instance that is in that state, or in one that needs more attention.
  void restart(State least);

  /// Stops the instances once their calls have ended. Callers wait, and none starts, while the result is held.
  Task<std::shared_ptr<void>> lend_port();
  /// Stops the instance of that session, and deletes its data.
  void end_session(const std::string& session);

  Task<> wait_while_stopping();

  /// Stops every instance for good, and ends when nothing of them is left.
  Task<> shut_down();

  bool is_ready(const InstanceKey& key) const {
    return instances_.contains(key) && instances_.at(key)->state() == State::ready;
  }

  /// Whether others need a login is nothing to that user.
  ServerStatus status(const std::string& user = {}) const;
  const ServerSpec& spec() const { return *server_->spec; }
  ServerLog& log() { return server_->log; }
  /// Unlike the status's count, this never falls.
  uint64_t total_restarts() const { return server_->restarts; }
  bool has_outgoing() const { return !outgoing_.empty(); }
  bool is_shut_down() const { return shut_down_; }

 private:
  InstanceKey key_for(InstanceKey caller) const;
  bool is_here(const InstanceKey& key) const {
    return server_->placement == nullptr || server_->placement->is_here(spec(), key.user);
  }
  Policy policy_for(const InstanceKey& key) const;
  std::shared_ptr<Instance> instance_for(const InstanceKey& key);
  /// Those of which `is_outdated` holds, or all.
  void replace_instances(const std::function<bool(const InstanceKey&)>& is_outdated = {});
  void apply_policies();
  bool awaits_port() const { return lent_ || (spec().has_fixed_port() && !outgoing_.empty()); }
  void retire_if(const std::function<bool(const InstanceKey&)>& condition, bool delete_data);
  static Task<> await_retirement(std::shared_ptr<ServerRunner> self, std::shared_ptr<Instance> instance,
                                 fs::path doomed_data);

  std::shared_ptr<ServerContext> server_;
  std::shared_ptr<const Users> users_;
  std::map<InstanceKey, std::shared_ptr<Instance>> instances_;
  std::set<std::shared_ptr<Instance>> outgoing_;
  int retiring_ = 0;
  Signal retired_;
  bool shut_down_ = false;
  bool lent_ = false;
};

}  // namespace mcphub::supervisor
