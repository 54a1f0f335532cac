#pragma once

#include <optional>
#include "common/mcp/json_text.h"
#include "daemon/oauth/asking.h"

namespace mcphub::oauth {

/// Finding out who authorizes for a server, and how that is asked.

/// The parameters of the Bearer scheme in a `WWW-Authenticate` header.
struct Challenge {
  static Challenge parse(std::string_view header);

  std::string error;
  std::string scope;
  std::string metadata_url;
};

/// An authorization server's metadata.
struct Provider {
  json::Object metadata;

  std::string issuer() const { return metadata.string("issuer"); }
  bool lists(std::string_view key, std::string_view value) const;
};

/// Refuses metadata that is another issuer's. `not_found` if there is none. An origin that is only a guess at
/// the issuer may turn out to have a slash.
Task<Result<Provider>> find_provider(Reach reach, std::string issuer, std::stop_token stop, bool is_guess = false);

struct Protection {
  std::string resource;
  std::string scope;  ///< All that it lists.
  Provider provider;
};

/// `not_found` if the server shows no sign of OAuth. `metadata_url` and `wanted_issuer` may be empty.
Task<Result<Protection>> find_protection(Reach reach, net::Url server, std::string metadata_url,
                                         std::string wanted_issuer, std::stop_token stop);

/// The scopes of both, each once.
std::string joined_scopes(std::string_view first, std::string_view second);

}  // namespace mcphub::oauth
