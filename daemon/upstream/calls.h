#pragma once

#include <set>
#include "daemon/upstream/handshake.h"
#include "daemon/upstream/open_call.h"

namespace mcphub::upstream {

/// The hosts' calls at one instance. It finds the call that a question or a log message belongs to, and turns a legacy
/// server's questions into `input_required`. Event-loop thread only.
class Calls {
 public:
  /// `on_unattributed` is called when something is held back because it may be any of several users'.
  Calls(Rpc& rpc, mcp::Revision revision, bool roots_offered, std::function<void()> on_unattributed)
      : rpc_(rpc), revision_(revision), roots_offered_(roots_offered), on_unattributed_(std::move(on_unattributed)) {}

  Task<Answer> call(const mcp::Request& request, const mcp::Channel& channel, Deadlines deadlines);

  /// Notes whom the instance serves. `call` does so itself.
  void note_caller(const mcp::Request& request, const mcp::Channel& channel);

  /// Takes a question, its cancellation, a log message or the end of a URL elicitation.
  void receive(mcp::Message message, RequestId origin);

  bool has_parked() const { return !parked_.empty(); }
  bool has_parked(const std::string& state) const { return parked_.contains(state); }

 private:
  using Call = std::shared_ptr<OpenCall>;

  void begin(OpenCall& call, const mcp::Request& request);
  Task<> offer_roots(OpenCall& call, const mcp::Request& request, std::stop_token stop);
  Task<> let_server_catch_up(std::stop_token stop);
  mcp::Reply park(const Call& call, Deadlines deadlines);
  void abandon(const std::string& state);
  void retire(const Call& call);
  /// `question` is empty for a notification.
  OpenCall* find_addressee(RequestId origin, std::string_view question) const;
  bool asks_for_another(const OpenCall& call) const;
  void take_question(const mcp::Message& message, RequestId origin);
  void place(OpenCall::Question question, RequestId origin);

  Rpc& rpc_;
  mcp::Revision revision_;
  bool roots_offered_;
  std::function<void()> on_unattributed_;

  std::set<Call> open_;
  std::map<std::string, Call> parked_;  ///< By the state that resumes them.
  uint64_t turns_ = 0;

  std::string first_user_;
  bool has_several_users_ = false;
  std::function<void(const mcp::Message&)> notify_last_caller_;

  /// Servers ask for roots as they start. That waits here for a call, whose host is then asked before it is sent.
  std::vector<OpenCall::Question> roots_questions_;
  std::optional<uint64_t> roots_version_;
};

}  // namespace mcphub::upstream
