#pragma once

#include "daemon/http/exchange.h"
#include "daemon/oauth/authorizer.h"
#include "daemon/oauth/browser_login.h"

namespace mcphub::endpoint {

/// What browsers, providers and `mcphub login` ask of the hub, and what tells a host where to sign on.
/// Event-loop thread only.
class OAuthRoutes {
 public:
  OAuthRoutes(oauth::Parts& parts, oauth::Authorizer& authorizer)
      : parts_(parts), authorizer_(authorizer), sign_on_(parts), login_(parts, sign_on_) {}

  static constexpr std::string_view metadata_path = "/.well-known/oauth-protected-resource";

  /// For what is below `/oauth/`.
  Task<> handle(http::Exchange& exchange);
  /// Of the MCP route at that path, or with an empty one of the whole hub.
  void describe_resource(http::Exchange& exchange, std::string_view path) const;
  /// The `WWW-Authenticate` header for that route.
  std::string challenge(std::string_view path, bool had_token) const;

  oauth::SignOn& sign_on() { return sign_on_; }

 private:
  Task<> begin_login(http::Exchange& exchange, mcp::Form query);
  Task<> come_back(http::Exchange& exchange, mcp::Form answer);
  Task<> come_back_signed_on(http::Exchange& exchange, oauth::BrowserLogin::State state, mcp::Form answer);
  Task<> show_progress(http::Exchange& exchange, Result<oauth::Authorizer::Progress> progress);
  Task<> give_token(http::Exchange& exchange);

  oauth::Parts& parts_;
  oauth::Authorizer& authorizer_;

  oauth::SignOn sign_on_;
  oauth::BrowserLogin login_;
};

}  // namespace mcphub::endpoint
