#pragma once

#include "common/mcp/form.h"
#include "daemon/oauth/discovery.h"
#include "daemon/oauth/parts.h"
#include "mcphub/store/v1/oauth.pb.h"

namespace mcphub::oauth {

/// The hub as an OAuth client: who it is to a provider, and what it asks of it.

using Client = store::v1::OAuthClient;

/// The one that was registered beforehand. `secret` may be empty, or a private key in PEM.
Client prior_client(const Provider& provider, std::string id, std::string secret);

/// The hub's metadata document, or else a registration that is made once and kept. `not_found` if the provider takes
/// neither.
Task<Result<Client>> own_client(Parts& parts, Reach reach, Provider provider, std::stop_token stop);

/// `id` is the document's own URL, or empty for a registration.
json::Object client_metadata(const Parts& parts, std::string_view id);

/// Where to send the browser. `fields` has the state and whatever else is particular to the visit.
Result<std::string> authorization_link(const Provider& provider, const Reach& reach, const Client& client,
                                       std::string_view verifier, mcp::Form fields);

/// Gives the code of what the browser brought back. Nothing of another issuer's answer is used or shown.
Result<std::string> code_of(const mcp::Form& answer, std::string_view issuer, bool expects_issuer);

/// The token endpoint's answer, with a bearer token that can be sent. `needs_login` if it turns the grant down.
Task<Result<json::Object>> request_tokens(Parts& parts, Reach reach, Client client, mcp::Form fields);

}  // namespace mcphub::oauth
