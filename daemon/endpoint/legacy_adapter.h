#pragma once

#include "daemon/endpoint/legacy_requests.h"
#include "daemon/endpoint/sessions.h"
#include "daemon/gateway/gateway.h"

namespace mcphub::endpoint {

/// Serves hosts that speak 2024-11-05 to 2025-11-25, by turning their sessions and messages into calls.
/// Event-loop thread only.
class LegacyAdapter {
 public:
  LegacyAdapter(gateway::Gateway& gateway, gateway::Snapshots& snapshots, Sessions& sessions, Announcer& announcer)
      : sessions_(sessions), announcer_(announcer), requests_(gateway, snapshots, sessions) {}

  Task<> post(Visit& visit, mcp::Message message);
  Task<> post_batch(Visit& visit, std::vector<mcp::Message> messages);
  Task<> open_stream(Visit& visit);
  Task<> end_session(Visit& visit);

 private:
  Task<> initialize(Visit& visit, mcp::Message message);

  /// Null once it has responded with the reason.
  Task<std::shared_ptr<Session>> require_session(Visit& visit, std::string_view id = {});

  /// Adds the response to `responses`, if the message gets one.
  Task<> handle(Visit& visit, Session& session, mcp::Message message, std::vector<std::string>& responses);

  Sessions& sessions_;
  Announcer& announcer_;
  LegacyRequests requests_;
};

}  // namespace mcphub::endpoint
