#pragma once

#include "daemon/endpoint/sessions.h"

namespace mcphub::endpoint {

/// A legacy host's request, through all its rounds. When the gateway needs input, it sends the host the requests of its
/// era, and serves the call again with the answers. Event-loop thread only.
class LegacyCall {
 public:
  struct Parts {
    gateway::Gateway& gateway;
    gateway::Snapshots& snapshots;
    std::stop_token closing;
  };

  /// `stop` is the host's cancellation.
  LegacyCall(Parts parts, const Visit& visit, Session& session, mcp::Request request, std::stop_token stop);
  LegacyCall(const LegacyCall&) = delete;
  LegacyCall& operator=(const LegacyCall&) = delete;

  /// Tells the host that the questions which are still open no longer are.
  ~LegacyCall() { withdraw_except({}); }

  Task<gateway::Verdict> run();

 private:
  struct Ending {
    gateway::Outcome outcome;
    const char* why;
  };

  Task<std::optional<Ending>> gather_answers(const mcp::Reply& reply);
  void ask(const std::string& key, std::string_view question);
  void withdraw_except(const json::Object& questions);
  void tell(const mcp::Message& message) const;
  void keep_rising(json::Object& progress);

  Parts parts_;
  const Visit& visit_;
  Session& session_;
  gateway::Call call_;
  std::map<std::string, std::string> asked_;  ///< The ids of the open questions, by their keys.
  json::Object answers_;
  json::Object errors_;
  Signal answered_;
  bool round_is_new_ = false;
  std::optional<double> last_progress_;
  double progress_offset_ = 0;
};

/// A call of the session's, with what the host said of itself at the opening.
gateway::Call make_session_call(const Visit& visit, Session& session, mcp::Request request, std::stop_token stop);

}  // namespace mcphub::endpoint
