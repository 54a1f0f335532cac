#pragma once

#include "daemon/oauth/client.h"

namespace mcphub::oauth {

using Grant = store::v1::OAuthGrant;

/// One user's way to one remote server.
struct Target {
  /// Nothing if it is not to use OAuth: it is local, has that off, or has a credential of another kind.
  static std::optional<Target> of(std::shared_ptr<const supervisor::ServerSpec> spec, std::string user);

  const store::OAuthSettings& settings() const { return spec->settings.oauth; }
  bool is_machine() const { return settings().mode == store::OAuthSettings::Mode::client_credentials; }
  /// Of the login. With client credentials that are shared, all users have the same.
  std::string name() const;
  /// The prior client's, or nothing.
  std::string client_secret() const;

  Task<Result<Protection>> discover(std::string metadata_url, std::stop_token stop) const;
  /// A prior client is used only with the issuer that it was first used with.
  Task<Result<Client>> client_at(Parts& parts, Provider provider, std::stop_token stop) const;
  /// Asks for tokens, and puts them into the grant.
  Task<Result<>> obtain(Parts& parts, Grant& grant, mcp::Form fields) const;

  std::shared_ptr<const supervisor::ServerSpec> spec;
  std::string user;
  net::Url url;
  Reach reach;
};

}  // namespace mcphub::oauth
