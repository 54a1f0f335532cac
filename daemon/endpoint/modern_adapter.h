#pragma once

#include "daemon/endpoint/announcer.h"
#include "daemon/gateway/gateway.h"

namespace mcphub::endpoint {

/// Serves hosts that speak 2026-07-28. Event-loop thread only.
class ModernAdapter {
 public:
  ModernAdapter(gateway::Gateway& gateway, Announcer& announcer) : gateway_(gateway), announcer_(announcer) {}

  Task<> post(Visit& visit, mcp::Message message);

 private:
  Task<mcp::Reply> serve(const Visit& visit, mcp::Request request);
  Task<> listen(Visit& visit, std::string id, mcp::Request request);

  gateway::Gateway& gateway_;
  Announcer& announcer_;
};

}  // namespace mcphub::endpoint
