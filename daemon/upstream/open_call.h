#pragma once

#include <list>
#include <map>
#include "daemon/upstream/rpc.h"

namespace mcphub::upstream {

/// A host's call that an instance has not answered yet. While the host is away, finding the answers to a legacy
/// server's questions, the call is parked: it stays open at the server, and what arrives for it is kept.
class OpenCall {
 public:
  struct Question {
    std::string id;  ///< The server's, as JSON.
    std::string text;
    /// It did not say which call it belongs to, so it may be any that was running.
    bool is_guessed = false;
    TimePoint asked = Clock::now();
  };

  explicit OpenCall(std::string_view method);

  /// The host is here, with this round's request. Both must stay in place until `detach`.
  void attach(const mcp::Request& request, const mcp::Channel& channel, uint64_t turn);
  void detach();

  /// Passes a notification to the host, if it asked for that kind.
  void relay(mcp::Message notification);

  /// Takes a question for the host, or refuses it to the server if the host could not answer it.
  void ask(Rpc& rpc, Question question);

  /// Whether the question was this call's.
  bool withdraw(std::string_view id);

  /// Passes on the answers that the request carries.
  void answer(Rpc& rpc, const mcp::Request& request);

  std::vector<Question> take_questions();
  bool has_questions() const { return !questions_.empty(); }

  /// The open questions as a reply for the host, who resumes the call with `state`.
  mcp::Reply input_required(std::string_view state);

  /// Wakes whoever waits for the call, parked or not.
  void announce();

  bool takes_questions() const { return takes_questions_; }
  bool is_running() const { return pending && !pending->answer; }

  /// Whether it holds a question that may be that other call's.
  bool may_ask_for(const OpenCall& other) const;

  /// Higher for the call that a message which names none had better go to. A parked one may be abandoned.
  /// `question` is empty for a notification.
  std::tuple<bool, bool, bool, uint64_t> rank(std::string_view question = {}) const;

  std::shared_ptr<Pending> pending;  ///< Null until the request is sent.
  std::string missing_capabilities;
  Timer expiry;

 private:
  bool takes_questions_;
  const mcp::Request* request_ = nullptr;
  const mcp::Channel* channel_ = nullptr;
  uint64_t turn_ = 0;
  std::string capabilities_;
  std::map<std::string, Question> questions_;  ///< By the key that the host sees.
  uint64_t asked_ = 0;
  std::list<mcp::Message> kept_;
  size_t kept_bytes_ = 0;
  std::stop_source news_{std::nostopstate};
};

/// Answers a request of the server's with an error.
void refuse(Rpc& rpc, std::string id, int code, std::string_view reason);

}  // namespace mcphub::upstream
