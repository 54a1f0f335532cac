#include "daemon/oauth/browser_login.h"

#include <fmt/format.h>
#include "common/base/crypto.h"
#include "daemon/oauth/console_sessions.h"
#include "daemon/store/records.h"

namespace mcphub::oauth {
namespace {

constexpr Duration visit_life = 15min;
constexpr Duration login_code_life = 5min;
constexpr const char* state_name = "oauth/sign-on";

std::string login_code_key(std::string_view code) {
  return store::key::oauth_flows + "login/" + hex(sha256(code));
}

}  // namespace

Task<Result<Client>> BrowserLogin::client_at(const ProviderKeys::Known& known) {
  const auto snapshot = parts_.snapshots.current();
  const store::HubSettings& settings = snapshot->settings;
  if (!settings.oidc_client_id.empty()) {
    const auto stored = snapshot->secrets.find(settings.oidc_client_secret);
    const auto secret = stored == snapshot->secrets.end() ? std::nullopt : parts_.vault.reveal(stored->second);
    if (!secret && !settings.oidc_client_secret.empty())
      co_return fail(ErrorCode::failed, "the secret that oidc-client-secret names is not set");
    co_return prior_client(known.provider, settings.oidc_client_id, secret.value_or(""));
  }
  while (std::exchange(is_registering_, true)) co_await registered_.wait();
  auto client = co_await own_client(parts_, known.reach, known.provider, parts_.stopping);
  is_registering_ = false;
  registered_.notify();
  if (!client)
    client.error().hint = fmt::format(
        "an admin registers a client there with the redirect URI {}, and sets oidc-client-id", parts_.redirect_uri());
  co_return client;
}

Task<Result<std::string>> BrowserLogin::begin(State state) {
  const auto known = co_await sign_on_.keys().current();
  const auto client = known ? co_await client_at(**known) : fail(known.error());
  if (!client) co_return fail(client.error());
  state.set_verifier(base64url(random_bytes(32)));
  state.set_nonce(base64url(random_bytes(16)));
  state.set_expires_ms(unix_millis() + visit_life.count());
  co_return authorization_link(
      (*known)->provider, (*known)->reach, *client, state.verifier(),
      {{{"state", base64url(parts_.vault.wrap(state_name, state.SerializeAsString()).sealed())},
        {"nonce", state.nonce()},
        {"redirect_uri", parts_.redirect_uri()},
        {"scope", joined_scopes("openid profile email", parts_.snapshots.current()->settings.oidc_scopes)}}});
}

std::optional<BrowserLogin::State> BrowserLogin::state_of(const mcp::Form& answer) const {
  store::v1::Secret sealed;
  sealed.set_name(state_name);
  sealed.set_sealed(decode_base64url(answer.get("state")).value_or(""));
  return parts_.vault.unwrap<State>(sealed);
}

Task<Result<std::string>> BrowserLogin::finish(State state, mcp::Form answer) {
  if (state.expires_ms() < unix_millis()) co_return fail(ErrorCode::denied, "the link has expired");
  const auto known = co_await sign_on_.keys().current();
  if (!known) co_return fail(known.error());
  const Provider& provider = (*known)->provider;
  const auto code = code_of(answer, provider.issuer(),
                            provider.metadata.get("authorization_response_iss_parameter_supported") == "true");
  const auto client = code ? co_await client_at(**known) : fail(code.error());
  if (!client) co_return fail(client.error());
  const auto tokens = co_await request_tokens(parts_, (*known)->reach, *client,
                                              {{{"grant_type", "authorization_code"},
                                                {"code", *code},
                                                {"code_verifier", state.verifier()},
                                                {"redirect_uri", parts_.redirect_uri()}}});
  if (!tokens) co_return fail(tokens.error());
  auto identity = co_await sign_on_.keys().verify(tokens->string("id_token"), {client->id()});
  if (!identity) co_return fail(identity.error().within("the provider's ID token is refused"));
  if (identity->claims.string("nonce") != state.nonce())
    co_return fail(ErrorCode::denied, "the provider's ID token is for another visit");

  if (sign_on_.groups_claim(identity->claims).empty() && provider.metadata.has("userinfo_endpoint")) {
    const auto more = co_await ask((*known)->reach, provider.metadata.string("userinfo_endpoint"), parts_.stopping,
                                   {{"Authorization", "Bearer " + tokens->string("access_token")}});
    // Without it the user would seem to have lost their groups.
    if (!more || more->status >= 500)
      co_return fail(ErrorCode::unavailable, "the provider did not tell your groups",
                     more ? more->complaint() : more.error().text());
    const json::Object facts(more->is_success() ? more->body : "");
    for (const json::Object::Member& fact : facts.members()) {
      if (facts.string("sub") == identity->claims.string("sub") && !identity->claims.has(fact.key))
        identity->claims.set(fact.key, fact.value);
    }
  }
  co_return co_await sign_on_.admit(*identity);
}

Task<Result<std::string>> BrowserLogin::issue_code(State state, std::string user) {
  if (state.console()) {
    const identity::Accounts& accounts = parts_.snapshots.current()->accounts;
    if (!accounts.users.contains(user)) co_return fail(identity::no_such_user(user));
    ConsoleTicket ticket = console_ticket_for(accounts, {user});
    ticket.set_signed_on(true);
    ticket.set_challenge(state.challenge());
    co_return co_await issue_console_code(parts_, std::move(ticket));
  }
  const std::string code = base64url(random_bytes(24));
  state.set_user(std::move(user));
  if (auto kept = co_await parts_.keep(login_code_key(code), state, login_code_life); !kept)
    co_return fail(kept.error());
  co_return code;
}

Task<Result<std::string>> BrowserLogin::redeem(std::string code, std::string verifier) {
  State state;
  if (auto known = co_await parts_.recall(login_code_key(code), state, true); !known)
    co_return fail(known.error().within("the code is not good"));
  if (base64url(sha256(verifier)) != state.challenge())
    co_return fail(ErrorCode::denied, "the code is another login's");

  const auto snapshot = parts_.snapshots.current();
  for (const auto& [hash, old] : snapshot->accounts.tokens) {
    if (old.user() == state.user() && old.signed_on() && old.expires_ms() != 0 && old.expires_ms() < unix_millis())
      std::ignore = co_await identity::revoke_token(parts_.store, old.user(), old.client());
  }
  store::v1::Token token;
  token.set_user(state.user());
  token.set_client("login-" + hex(random_bytes(3)));
  token.set_api(true);
  token.set_signed_on(true);
  token.set_expires_ms(unix_millis() + snapshot->settings.login_ttl.count());
  auto secret = co_await identity::create_token(parts_.store, token, false);
  if (secret)
    co_await parts_.record("sign-on.login", token.user(), {},
                           json::Object{{"client", json::quote(token.client())}}.text());
  co_await parts_.snapshots.settled_everywhere();
  co_return secret;
}

}  // namespace mcphub::oauth
