#pragma once

#include <map>
#include <set>

#include "common/base/background.h"
#include "daemon/endpoint/announcer.h"

namespace mcphub::endpoint {

/// A legacy host's session. `record` outlives the process; the rest is what is going on in it now.
struct Session : std::enable_shared_from_this<Session> {
  std::string key;  ///< From the hash of its id. The id itself is kept nowhere.
  store::v1::Session record;
  mcp::Revision revision = mcp::newest_legacy;
  Known known;

  /// The requests in flight, by the host's id. A host may use one id twice.
  std::multimap<std::string, std::stop_source> calls;
  http::Exchange* stream = nullptr;  ///< The GET stream, while one is open.
  Mailbox mailbox;
  /// Those of the record's subscriptions that are in force. They rest while the host has no stream for long.
  std::map<std::string, Subscription> subscriptions;
  /// Where the answers to open questions go, by the id that the hub asked under.
  std::map<std::string, std::function<void(mcp::Message)>> awaited;
  uint64_t roots_version = 0;
  std::stop_source stream_stop;
  int64_t last_used_ms = 0;
  int64_t last_ping_ms = 0;

  /// As the host has set it. Until it does, it gets every message, as it would from most servers.
  mcp::LogLevel log_level() const { return mcp::find_log_level(record.log_level()).value_or(mcp::LogLevel::debug); }
};

/// The sessions of legacy hosts, kept in the store so that a restarted hub knows them. Only a new request keeps one
/// alive: an open stream does not show that its host is still there, so a quiet one is pinged.
/// Event-loop thread only.
class Sessions {
 public:
  /// A client that opens more loses the one it has used least recently. Few hosts ever end a session.
  static constexpr size_t max_of_a_client = 16384;

  /// `node` is empty on a single hub.
  Sessions(store::Store& store, gateway::Snapshots& snapshots, std::string node,
           std::function<void(const std::string& key)> on_end);

  static std::string key_of(std::string_view id);
  /// The node that began the session, as its id says. Its record, where there is one, knows better.
  static std::string first_node_of(std::string id);

  /// Gives the id.
  Task<Result<std::string>> create(const identity::Caller& caller, store::v1::Session record);

  /// Null if the session is unknown, has expired or is another client's. Counts as use, and makes it this node's.
  Task<Result<std::shared_ptr<Session>>> find(const identity::Caller& caller, std::string id);

  /// Stores a change of its record.
  Task<Result<>> save(const Session& session);

  /// Cancels the session's calls and closes its stream.
  Task<Result<>> end(std::shared_ptr<Session> session);

  /// Gives up the questions that are open. Ends when nothing is being written.
  Task<> stop();
  std::stop_token stopping() const { return stopping_.get_token(); }

 private:
  struct Client {
    identity::Caller caller;
    std::map<std::string, std::shared_ptr<Session>> sessions;
  };

  std::shared_ptr<Session> remember(const identity::Caller& caller, std::string key, store::v1::Session record);
  void forget(const std::shared_ptr<Session>& session);

  Task<> sweep();
  bool let_go(const std::shared_ptr<Session>& session);
  void note_stored(const std::string& key);
  Task<> follow_record(std::shared_ptr<Session> session);
  void save_later(const Session& session);
  Task<Result<>> save_unsaved();
  bool is_unsaved(const std::string& key) const { return unsaved_.contains(key) || being_saved_.contains(key); }
  store::Transaction::Put put_of(const Session& session) const;
  Duration lifetime() const { return snapshots_.current()->settings.session_ttl; }

  store::Store& store_;
  gateway::Snapshots& snapshots_;
  std::string node_;
  std::function<void(const std::string&)> on_end_;
  std::map<std::string, Client> clients_;  ///< By credential.
  Subscription subscription_;
  Signal wake_;
  std::stop_source stopping_;
  bool sweeping_ = true;

  /// In a cluster, where no request waits for the store and another node may end a session or take it over.
  std::map<std::string, std::shared_ptr<Session>> by_key_;
  std::set<std::string> unsaved_;
  std::set<std::string> being_saved_;
  Subscription watch_;
  Background background_;
  Chore saving_{background_, "session.save", [this] { return save_unsaved(); }};
};

}  // namespace mcphub::endpoint
