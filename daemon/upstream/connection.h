#pragma once

#include "daemon/upstream/handshake.h"

namespace mcphub::upstream {

/// One running instance, seen as a 2026-07-28 server whatever it speaks. Event-loop thread only.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  struct Events {
    std::function<void()> on_list_changed;
    /// The instance ended by itself.
    std::function<void(Error)> on_closed;
    std::function<void(std::string_view stream, std::string_view line)> on_log;
  };

  Connection(TransportFactory make_transport, Events events)
      : make_transport_(std::move(make_transport)), events_(std::move(events)) {}

  /// Starts the instance and settles the revision. Whatever comes of it, `close` must follow.
  Task<Result<>> open(Opening opening);

  Task<> close(bool gently);

  Task<Answer> call(const mcp::Request& request, const mcp::Channel& channel, Deadlines deadlines);

  /// Whether the server answers, in any way, the cheapest request of its era.
  Task<bool> probe(Duration timeout);

  const Greeting& greeting() const { return greeting_; }
  bool offers(std::string_view capability) const {
    return json::is_object(json::get(greeting_.capabilities, capability));
  }
  bool is_open() const { return open_ && !rpc_->closed(); }
  TimePoint last_heard() const { return rpc_ ? rpc_->last_heard() : TimePoint(); }
  int pid() const { return rpc_ ? rpc_->pid() : 0; }

 private:
  Task<Result<Greeting>> attempt(const Opening& opening);
  void receive(const mcp::Message& message);
  static Task<> listen(std::shared_ptr<Connection> self);

  TransportFactory make_transport_;
  Events events_;
  std::unique_ptr<Rpc> rpc_;
  Greeting greeting_;
  bool open_ = false;
};

}  // namespace mcphub::upstream
