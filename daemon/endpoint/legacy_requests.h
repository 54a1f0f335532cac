#pragma once

#include "daemon/endpoint/legacy_call.h"

namespace mcphub::endpoint {

/// Answers the requests of a legacy session. Those that change the session itself end here; the rest become calls.
/// Event-loop thread only.
class LegacyRequests {
 public:
  LegacyRequests(gateway::Gateway& gateway, gateway::Snapshots& snapshots, Sessions& sessions)
      : gateway_(gateway), snapshots_(snapshots), sessions_(sessions) {}

  /// Nothing if the host cancelled it.
  Task<std::optional<mcp::Reply>> answer(const Visit& visit, Session& session, mcp::Request request,
                                         std::stop_token stop);

  /// Puts the stored subscriptions in force again, and tells the host that their resources may have changed.
  Task<> restore_subscriptions(const Visit& visit, Session& session, std::stop_token stop);

 private:
  Task<mcp::Reply> set_level(Session& session, const mcp::Request& request);
  Task<gateway::Verdict> subscribe(const Visit& visit, Session& session, mcp::Request request, std::stop_token stop);
  Task<mcp::Reply> unsubscribe(Session& session, const mcp::Request& request);
  Task<mcp::Reply> save(const Session& session);

  gateway::Gateway& gateway_;
  gateway::Snapshots& snapshots_;
  Sessions& sessions_;
};

}  // namespace mcphub::endpoint
