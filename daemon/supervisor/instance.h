#pragma once

#include <memory>

#include <set>
#include "common/base/key_formats.h"
#include "daemon/supervisor/lifecycle.h"
#include "daemon/supervisor/logins.h"
#include "daemon/supervisor/placement.h"
#include "daemon/supervisor/server_log.h"
#include "daemon/supervisor/server_spec.h"
#include "daemon/upstream/connection.h"

namespace mcphub::supervisor {

/// What the instances of one server have in common.
struct ServerContext {
  Home home;
  std::shared_ptr<const upstream::Limits> limits;
  Logins* logins = nullptr;
  std::shared_ptr<const ServerSpec> spec;
  ServerLog log;
  std::optional<Error> last_error;
  uint64_t restarts = 0;  ///< Of all instances that it has had.
  /// What an instance listed last, or why it could not: by user if the server is personal, and else under "".
  std::map<std::string, Result<store::v1::Directory>> listings;
  Signal listed;
  /// Stores a directory, as that user's unless the name is empty. Empty while the server is on trial.
  using Save = std::function<Task<Result<>>(std::string user, store::v1::Directory)>;
  Save save;
  /// Empty while the server is on trial.
  std::function<void(const InstanceKey&)> on_resources_changed;
  /// Whether a question or a log message was held back because it might have been any of several users'.
  bool unattributed = false;
  /// The destinations that its sandbox has refused under its present grants, and who hears of each new one.
  std::set<std::string> refused;
  std::function<void(const std::string&)> on_refused;
  /// Null on a single hub, and while the server is on trial.
  Placement* placement = nullptr;

  Result<> check_lease() const { return placement == nullptr ? Result<>() : placement->check_lease(*spec); }
};

class Instance;

/// The use of a running instance. While one is held the instance is busy, and so not idle.
class Lease {
 public:
  explicit Lease(std::shared_ptr<Instance> instance);
  Lease(Lease&&) = default;
  ~Lease();

  Task<upstream::Answer> call(const mcp::Request& request, const mcp::Channel& channel);

  /// Holds a subscription. That keeps the instance from idling, but does not excuse its silence as a call does.
  Task<upstream::Answer> follow(const mcp::Request& request, const mcp::Channel& channel,
                                const upstream::Follower& follower);

  /// Whether the instance has listed since its start, or has ended trying.
  bool has_listed() const;
  void list_again();
  /// What it listed. It must have.
  const Result<store::v1::Directory>& listing() const;
  Task<> await_listing(TimePoint deadline, std::stop_token stop);
  /// Whether it has listed the definitions that are stored already. This is known without the store.
  bool lists_as_stored() const;
  /// Waits until it has listed, or that is known.
  Task<> await_definitions(TimePoint deadline, std::stop_token stop);

  /// What the instance was given, which may be older than what is configured.
  const std::shared_ptr<const ServerSpec>& spec() const;

 private:
  std::shared_ptr<Instance> instance_;
  std::shared_ptr<upstream::Connection> connection_;
};

/// One copy of a server, through all its starts and stops. It carries out what `advance` decides.
/// Event-loop thread only.
class Instance : public std::enable_shared_from_this<Instance> {
 public:
  Instance(std::shared_ptr<ServerContext> server, InstanceKey key) : server_(std::move(server)), key_(std::move(key)) {}

  void set_policy(Policy policy);
  void start() { handle(Event::demand); }
  void restart();

  /// Waits until it serves, starting it if need be. Concurrent callers share one start, and its failure.
  Task<Result<Lease>> acquire(std::stop_token stop);

  /// It has a successor. It stops for good once its calls have ended, and lists no more.
  void finish();
  bool is_finishing() const { return finishing_; }
  bool has_parked(const std::string& state) const { return connection_ && connection_->has_parked(state); }

  /// Ends when it is neither finishing nor being stopped.
  Task<> wait_while_stopping();

  State state() const;
  bool is_down() const { return life_.phase == Phase::down; }
  int restarts() const { return life_.restarts; }
  int pid() const { return connection_ ? connection_->pid() : 0; }

 private:
  friend class Lease;

  bool is_busy() const;
  void handle(Event event);
  void record_failure(const Error& error);
  void await_login(const Error& error);
  std::string listing_key() const { return started_with_->is_personal() ? key_.user : ""; }
  void note_line(std::string_view stream, std::string_view line);
  std::shared_ptr<upstream::Connection> make_connection(std::vector<upstream::TransportFactory> transports);
  void refresh_directory();

  /// One start, through to the end of its stop.
  static Task<> live(std::shared_ptr<Instance> self);
  static Task<> probe(std::shared_ptr<Instance> self, std::shared_ptr<upstream::Connection> connection);
  static Task<> keep_listing(std::shared_ptr<Instance> self);

  std::shared_ptr<ServerContext> server_;
  InstanceKey key_;
  Policy policy_;
  Lifecycle life_;
  Timer tick_;
  Signal changed_;

  std::shared_ptr<upstream::Connection> connection_;
  std::stop_source ending_;
  bool end_gently_ = true;
  bool finishing_ = false;
  std::shared_ptr<const ServerSpec> started_with_;
  KeyBlocks key_blocks_;
  int failed_starts_ = 0;
  Error error_;

  int leases_ = 0;
  int followers_ = 0;  ///< Of those leases.
  TimePoint last_used_ = Clock::now();
  TimePoint last_answered_call_;
  TimePoint last_cancelled_call_;
  bool has_listed_ = false;
  bool lists_as_stored_ = false;
  /// It has listed other definitions, which could not be stored and so cannot be held for review.
  std::optional<Error> unrecorded_change_;
  bool listing_ = false;
  bool listing_is_stale_ = false;
};

}  // namespace mcphub::supervisor
