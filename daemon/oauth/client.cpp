#include "daemon/oauth/client.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "daemon/oauth/jwt.h"
#include "daemon/store/records.h"

namespace mcphub::oauth {
namespace {

/// A provider that has forgotten a registration tells only the browser, so none is kept for ever.
constexpr Duration registration_life = 24h * 30;
constexpr std::string_view methods_key = "token_endpoint_auth_methods_supported";

std::string registration_key(const Parts& parts, const std::string& issuer) {
  return store::key::oauth_clients + hex(sha256(issuer + " " + parts.redirect_uri()));
}

Client client_of(const Provider& provider, std::string id, std::string secret) {
  Client client;
  client.set_issuer(provider.issuer());
  client.set_token_endpoint(provider.metadata.string("token_endpoint"));
  client.set_id(std::move(id));
  const bool takes_basic = !provider.metadata.has(methods_key) || provider.lists(methods_key, "client_secret_basic");
  client.set_method(secret.empty()                                      ? "none"
                    : secret.contains("PRIVATE KEY-----")               ? "private_key_jwt"
                    : takes_basic                                       ? "client_secret_basic"
                    : provider.lists(methods_key, "client_secret_post") ? "client_secret_post"
                                                                        : "none");
  client.set_secret(std::move(secret));
  return client;
}

bool is_local(const Parts& parts) {
  const auto url = net::parse_url(parts.origin());
  return url && url->is_loopback();
}

Task<Result<Client>> register_client(Parts& parts, Reach reach, Provider provider, std::stop_token stop) {
  json::Object wish = client_metadata(parts, {});
  if (!provider.lists(methods_key, "none"))
    wish.set("token_endpoint_auth_method", json::quote(client_of(provider, {}, "any").method()));
  if (provider.metadata.has("grant_types_supported") && !provider.lists("grant_types_supported", "refresh_token"))
    wish.set("grant_types", R"(["authorization_code"])");
  const auto reply = co_await ask(reach, provider.metadata.string("registration_endpoint"), stop,
                                  {{"Content-Type", "application/json"}}, wish.text());
  if (!reply) co_return fail(reply.error());
  const json::Object given(reply->body);
  if (!reply->is_success() || given.string("client_id").empty())
    co_return fail(ErrorCode::not_found,
                   fmt::format("{} would not register the hub: {}", excerpt(provider.issuer()), reply->complaint()));

  Client client = client_of(provider, given.string("client_id"), given.string("client_secret"));
  const std::string method =
      (given.has("token_endpoint_auth_method") ? given : wish).string("token_endpoint_auth_method");
  if (!client.secret().empty()) client.set_method(method);
  const int64_t ends =
      std::clamp<int64_t>(json::as_integer(given.get("client_secret_expires_at")).value_or(0), 0, UINT32_MAX);
  const Duration life = ends == 0
                            ? registration_life
                            : std::clamp<Duration>(Duration(ends * 1000 - unix_millis()) / 2, 1ms, registration_life);
  if (auto kept = co_await parts.keep(registration_key(parts, client.issuer()), client, life); !kept)
    co_return fail(kept.error());
  co_return client;
}

Result<> authenticate_client(const Client& client, mcp::Form& form, net::Headers& headers) {
  if (client.method() == "client_secret_basic") {
    headers.emplace_back("Authorization", "Basic " + base64(net::percent_encode(client.id()) + ":" +
                                                            net::percent_encode(client.secret())));
    return {};
  }
  form.fields["client_id"] = client.id();
  if (client.method() == "client_secret_post") form.fields["client_secret"] = client.secret();
  if (client.method() != "private_key_jwt") return {};
  const int64_t now = unix_millis() / 1000;
  const auto assertion = sign_jwt({{"iss", json::quote(client.id())},
                                   {"sub", json::quote(client.id())},
                                   {"aud", json::quote(client.issuer())},
                                   {"jti", json::quote(hex(random_bytes(16)))},
                                   {"iat", std::to_string(now)},
                                   {"exp", std::to_string(now + 300)}},
                                  client.secret());
  if (!assertion) return fail(assertion.error());
  form.fields["client_assertion_type"] = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
  form.fields["client_assertion"] = *assertion;
  return {};
}

}  // namespace

Client prior_client(const Provider& provider, std::string id, std::string secret) {
  Client client = client_of(provider, std::move(id), std::move(secret));
  client.set_is_prior(true);
  return client;
}

Task<Result<Client>> own_client(Parts& parts, Reach reach, Provider provider, std::stop_token stop) {
  std::string document = parts.snapshots.current()->settings.oauth_client_url;
  if (document.empty() && parts.origin().starts_with("https:") && !is_local(parts))
    document = parts.origin() + "/oauth/client.json";
  if (!document.empty() && provider.metadata.get("client_id_metadata_document_supported") == "true")
    co_return client_of(provider, document, {});

  Client known;
  if (co_await parts.recall(registration_key(parts, provider.issuer()), known, false)) {
    known.set_token_endpoint(provider.metadata.string("token_endpoint"));
    co_return known;
  }
  if (provider.metadata.has("registration_endpoint")) co_return co_await register_client(parts, reach, provider, stop);
  co_return fail(ErrorCode::not_found,
                 fmt::format("{} does not let the hub register itself", excerpt(provider.issuer())));
}

json::Object client_metadata(const Parts& parts, std::string_view id) {
  return {{"client_id", id.empty() ? "" : json::quote(id)},
          {"client_name", R"("mcphub")"},
          {"redirect_uris", json::array({json::quote(parts.redirect_uri())})},
          {"application_type", is_local(parts) && parts.origin().starts_with("http:") ? R"("native")" : R"("web")"},
          {"grant_types", R"(["authorization_code","refresh_token"])"},
          {"response_types", R"(["code"])"},
          {"token_endpoint_auth_method", R"("none")"}};
}

Result<std::string> authorization_link(const Provider& provider, const Reach& reach, const Client& client,
                                       std::string_view verifier, mcp::Form fields) {
  const auto url = checked_address(provider.metadata.string("authorization_endpoint"), reach);
  if (!url) return fail(url.error());
  if (const auto tokens = checked_address(client.token_endpoint(), reach); !tokens) return fail(tokens.error());
  fields.fields.insert({{"response_type", "code"},
                        {"client_id", client.id()},
                        {"code_challenge", base64url(sha256(verifier))},
                        {"code_challenge_method", "S256"}});
  return fields.added_to(url->text);
}

Result<std::string> code_of(const mcp::Form& answer, std::string_view issuer, bool expects_issuer) {
  if ((expects_issuer || answer.fields.contains("iss")) && answer.get("iss") != issuer)
    return fail(ErrorCode::denied,
                fmt::format("the answer does not name the issuer {}, which was asked", excerpt(issuer)));
  if (!answer.get("code").empty()) return answer.get("code");
  return fail(ErrorCode::denied, "the provider did not agree",
              excerpt(Error{.message = answer.get("error"), .cause = answer.get("error_description")}.text()));
}

Task<Result<json::Object>> request_tokens(Parts& parts, Reach reach, Client client, mcp::Form fields) {
  net::Headers headers{{"Content-Type", "application/x-www-form-urlencoded"}};
  if (auto ready = authenticate_client(client, fields, headers); !ready) co_return fail(ready.error());
  // A refresh is never given up, for the provider may have spent the old token already.
  const auto reply = co_await ask(reach, client.token_endpoint(),
                                  fields.get("grant_type") == "refresh_token" ? std::stop_token() : parts.stopping,
                                  headers, fields.text());
  if (!reply) co_return fail(reply.error());

  json::Object tokens(reply->body);
  if (!reply->is_success() || tokens.has("error")) {
    const std::string error = tokens.string("error");
    const bool is_forgotten = error == "invalid_client" && !client.is_prior();
    if (is_forgotten)
      std::ignore = co_await parts.store.commit({.deletes = {registration_key(parts, client.issuer())}});
    std::string complaint = reply->complaint();
    for (const std::string& credential : {client.secret(), fields.get("refresh_token"), fields.get("code")}) {
      if (!credential.empty() && reply->body.contains(credential))
        complaint = fmt::format("it answered with HTTP {}", reply->status);
    }
    co_return fail(is_forgotten || error == "invalid_grant" || error == "bad_refresh_token" ? ErrorCode::needs_login
                   : reply->status >= 500 || reply->status == 429                           ? ErrorCode::unavailable
                                                                                            : ErrorCode::denied,
                   fmt::format("{} gave no token: {}", excerpt(client.issuer()), complaint));
  }
  const std::string token = tokens.string("access_token");
  if (token.empty() || !std::ranges::all_of(token, [](char c) { return c > ' ' && c <= '~'; }) ||
      equal_ignoring_case(tokens.string("token_type"), "dpop"))
    co_return fail(ErrorCode::denied, fmt::format("{} gave no bearer token", excerpt(client.issuer())));
  co_return tokens;
}

}  // namespace mcphub::oauth
