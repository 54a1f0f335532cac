#include "cli/hosts/hub_access.h"

#include <algorithm>
#include "mcphub/v1/gateway.pb.h"
#include "mcphub/v1/hub.pb.h"

namespace mcphub::cli {

Result<Reach> find_endpoint(const Invocation& invocation) {
  v1::PingResponse hub;
  if (auto asked = invocation.ask_quietly(v1::PingRequest(), hub); !asked) return fail(asked.error());
  const std::optional<Login>& login = invocation.client.login();
  if (!login) return Reach{hub.endpoint(), hub.certificate()};
  // Without a public-url, a hub does not know by what name it is reached.
  const bool is_admin_url = login->url().ends_with("://" + login->admin_address());
  return Reach{is_admin_url ? hub.endpoint() : login->url() + "/mcp", login->ca()};
}

Result<std::optional<v1::Token>> find_token(const Invocation& invocation, const std::string& host) {
  v1::ListTokensRequest request;
  request.set_mine(true);
  v1::ListTokensResponse response;
  if (auto asked = invocation.ask_quietly(request, response); !asked) return fail(asked.error());
  const auto found = std::ranges::find(response.tokens(), host, &v1::Token::client);
  return found == response.tokens().end() ? std::nullopt : std::optional(*found);
}

Result<> revoke_token_of(const Invocation& invocation, const std::string& host) {
  v1::RevokeTokenRequest request;
  v1::RevokeTokenResponse response;
  request.set_client(host);
  return invocation.client.call(request, response);
}

Result<> check_profile(const Invocation& invocation, const std::string& profile) {
  if (profile.empty()) return {};
  v1::ListToolsRequest request;
  v1::ListToolsResponse response;
  request.set_profile(profile);
  return invocation.client.call(request, response);
}

}  // namespace mcphub::cli
