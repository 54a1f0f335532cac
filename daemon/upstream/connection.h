#pragma once

#include "daemon/upstream/calls.h"
#include "daemon/upstream/resource_watch.h"

namespace mcphub::upstream {

/// One running instance, seen as a 2026-07-28 server whatever it speaks. Event-loop thread only.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  struct Events {
    /// What it lists may have changed.
    std::function<void()> on_list_changed;
    std::function<void()> on_resources_changed;
    /// It asked or logged something that may be any of several users'.
    std::function<void()> on_unattributed;
    /// The instance ended by itself.
    std::function<void(Error)> on_closed;
    std::function<void(std::string_view stream, std::string_view line)> on_log;
  };

  /// A later transport is tried if the server is there and does not speak the ones before.
  Connection(std::vector<TransportFactory> transports, Events events)
      : transports_(std::move(transports)), events_(std::move(events)) {}

  /// Starts the instance and settles the revision. Whatever comes of it, `close` must follow.
  Task<Result<>> open(Opening opening);
  Task<> close(bool gently);

  Task<Answer> call(const mcp::Request& request, const mcp::Channel& channel, Deadlines deadlines);

  /// As `ResourceWatch::follow`, for the caller of that request.
  Task<Answer> follow(const mcp::Request& request, const mcp::Channel& channel, const Follower& follower,
                      Duration timeout);

  /// Whether the server answers, in any way, the cheapest request of its era.
  Task<Result<>> probe(Duration timeout);

  const Greeting& greeting() const { return greeting_; }
  bool offers(std::string_view capability) const {
    return json::is_object(json::get(greeting_.capabilities, capability));
  }
  bool is_open() const { return open_ && !rpc_->closed(); }
  bool mirrors_headers() const { return greeting_.revision == mcp::modern && rpc_->is_http(); }
  /// Whether a call waits for its host to come back with answers.
  bool has_parked_calls() const { return calls_ && calls_->has_parked(); }
  bool has_parked(const std::string& state) const { return calls_ && calls_->has_parked(state); }
  TimePoint last_heard() const { return rpc_ ? rpc_->last_heard() : TimePoint(); }
  int pid() const { return rpc_ ? rpc_->pid() : 0; }

 private:
  Task<Result<Greeting>> attempt(const TransportFactory& make_transport, const Opening& opening);
  void receive(mcp::Message message, RequestId origin);
  void note_change(std::string_view method) const;
  static Task<> listen(std::shared_ptr<Connection> self, std::string filter);

  std::vector<TransportFactory> transports_;
  Events events_;
  std::unique_ptr<Rpc> rpc_;
  std::optional<Calls> calls_;
  std::optional<ResourceWatch> watch_;
  Greeting greeting_;
  bool open_ = false;
};

}  // namespace mcphub::upstream
