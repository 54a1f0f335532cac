#pragma once

#include <map>
#include <memory>

#include "common/base/loop.h"
#include "daemon/upstream/transport.h"

namespace mcphub::upstream {

struct Deadlines {
  Duration without_progress;
  Duration in_all;
  /// How long a call stays open for a host that was asked something.
  Duration for_input{};
};

/// A request that has been handed to the transport.
struct Pending {
  RequestId id = 0;
  std::optional<Answer> answer;
  Signal changed;
  TimePoint started = Clock::now();
  TimePoint last_progress = started;
  /// Takes the request's progress notifications.
  std::function<void(mcp::Message)> on_progress;
  /// For `subscriptions/listen`: takes its notifications.
  std::function<void(mcp::Message)> on_notification;
  std::function<void()> on_answer;
  /// Whether its silence may be a wait for a person.
  std::function<bool()> is_excused;
};

/// JSON-RPC over one transport: numbers the requests, and matches responses and progress to them.
/// Event-loop thread only.
class Rpc {
 public:
  struct Events {
    /// A request of the server's, or a notification that no `Pending` takes. `origin` is as the transport has it.
    std::function<void(mcp::Message, RequestId origin)> on_message;
    std::function<void(Error)> on_closed;
    std::function<void(std::string_view stream, std::string_view line)> on_log;
  };

  Rpc(std::shared_ptr<Transport> transport, Events events)
      : transport_(std::move(transport)), events_(std::move(events)) {}

  Task<Result<>> open(TimePoint deadline, std::stop_token stop);

  /// Must end before this object is destroyed. Fails what is pending.
  Task<> close(bool gently);

  /// Sends the request in that revision's form. With `ask_progress` its id is its progress token too.
  std::shared_ptr<Pending> begin(const mcp::Request& request, mcp::Revision revision, bool ask_progress = false);

  /// Waits for the answer. At a deadline, or on `stop`, the request is cancelled.
  Task<Answer> finish(std::shared_ptr<Pending> pending, Deadlines deadlines, std::stop_token stop = {});

  /// The same, but it leaves the answer in place, and ends sooner if `enough` holds when `pending.changed` wakes it.
  Task<> wait(Pending& pending, Deadlines deadlines, std::stop_token stop, std::function<bool()> enough);

  /// Tells the server, if it has the request, and answers it with `why`.
  void cancel(Pending& pending, Error why);

  /// Stops expecting an answer, and tells nobody.
  void forget(const Pending& pending) { pending_.erase(pending.id); }

  /// The revision of what `tell` sends.
  void settle_on(mcp::Revision revision) { revision_ = revision; }

  /// Sends a notification or a response.
  void tell(const mcp::Message& message);

  const std::optional<Error>& closed() const { return closed_; }
  TimePoint last_heard() const { return last_heard_; }
  int pid() const { return transport_->pid(); }
  bool is_http() const { return transport_->is_http(); }
  std::string last_words() const { return transport_->last_words(); }

 private:
  void receive(mcp::Message message, RequestId origin);
  std::shared_ptr<Pending> find(RequestId id) const;
  void settle(RequestId id, Answer answer);
  void fail_all(const Error& why);

  std::shared_ptr<Transport> transport_;
  Events events_;
  RequestId last_id_ = 0;
  mcp::Revision revision_ = mcp::modern;
  std::map<RequestId, std::shared_ptr<Pending>> pending_;
  std::optional<Error> closed_;
  bool closing_ = false;
  TimePoint last_heard_;
};

}  // namespace mcphub::upstream
