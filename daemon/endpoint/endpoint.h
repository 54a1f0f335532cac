#pragma once

#include "daemon/endpoint/legacy_adapter.h"
#include "daemon/endpoint/modern_adapter.h"
#include "daemon/endpoint/oauth_routes.h"
#include "daemon/identity/throttle.h"
#include "daemon/install/publications.h"

namespace mcphub::endpoint {

/// The HTTP routes for hosts. It lets hosts in, reads their messages, and hands each to the adapter of its era.
/// Event-loop thread only.
class Endpoint {
 public:
  struct Options {
    uint16_t port = 0;
    bool no_auth = false;
    bool has_tls = false;
    std::string node;  ///< Empty on a single hub.
  };

  Endpoint(store::Store& store, gateway::Snapshots& snapshots, gateway::Gateway& gateway, OAuthRoutes& oauth,
           const install::Publications& publications, Options options);

  Task<> handle(http::Exchange& exchange);

  /// Tells `login` where the admin API listens.
  void set_admin_port(uint16_t port) { admin_port_ = port; }
  identity::Throttle& throttle() { return throttle_; }
  /// Counts a wrong token, and ends when its sender may be told.
  Task<> slow_down(const http::Exchange& exchange);
  /// Why the request's Host or Origin is refused, if it is.
  std::optional<std::string> check_site(const http::Request& request) const;

  /// Serves a request of the stdio bridge, whose caller the admin API has let in. The bridge is one host for as long
  /// as it holds a GET open, with or without a legacy session.
  Task<> relay(http::Exchange& exchange, identity::Caller caller, std::string scope, std::string bridge);

  /// In a cluster: has the node of the request's session serve it, with that body. False if it is for this one to.
  std::function<Task<bool>(Visit& visit, const std::string& body)> forward;
  /// Serves a request whose caller has been let in.
  Task<> serve_mcp(Visit& visit);

  /// Closes the streams that hosts keep open. Sessions stay in the store.
  Task<> stop();

 private:
  Task<> admit(http::Exchange& exchange, std::string scope, std::string profile);
  Task<> turn_away(http::Exchange& exchange, Error why);
  Task<> read_registry(http::Exchange& exchange);
  bool may_forward(const Visit& visit) const {
    return forward && !visit.is_forwarded && visit.header("mcp-session-id");
  }
  Task<> post(Visit& visit);
  Task<> post_batch(Visit& visit, std::string body);

  gateway::Snapshots& snapshots_;
  gateway::Gateway& gateway_;
  OAuthRoutes& oauth_;
  const install::Publications& publications_;
  Options options_;
  uint16_t admin_port_ = 0;
  identity::Throttle throttle_;
  Announcer announcer_;
  Sessions sessions_;
  ModernAdapter modern_;
  LegacyAdapter legacy_;
};

}  // namespace mcphub::endpoint
