#pragma once

#include "daemon/endpoint/legacy_adapter.h"
#include "daemon/endpoint/modern_adapter.h"

namespace mcphub::endpoint {

/// The hub's HTTP routes. It lets hosts in, reads their messages, and hands each to the adapter of its era.
/// Event-loop thread only.
class Endpoint {
 public:
  struct Options {
    uint16_t port = 0;
    bool no_auth = false;
  };

  Endpoint(store::Store& store, gateway::Snapshots& snapshots, gateway::Gateway& gateway, Options options);

  Task<> handle(http::Exchange& exchange);

  /// Closes the streams that hosts keep open. Sessions stay in the store.
  Task<> stop();

 private:
  Task<> serve_mcp(http::Exchange& exchange);
  Task<> post(Visit& visit);
  Task<> post_batch(Visit& visit, std::string body);

  gateway::Snapshots& snapshots_;
  gateway::Gateway& gateway_;
  Options options_;
  Announcer announcer_;
  Sessions sessions_;
  ModernAdapter modern_;
  LegacyAdapter legacy_;
};

}  // namespace mcphub::endpoint
