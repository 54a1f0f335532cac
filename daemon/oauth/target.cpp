#include "daemon/oauth/target.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/credentials.h"
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "daemon/gateway/personal.h"
#include "daemon/store/records.h"
#include "daemon/supervisor/launch.h"

namespace mcphub::oauth {

std::optional<Target> Target::of(std::shared_ptr<const supervisor::ServerSpec> spec, std::string user) {
  using Private = store::OAuthSettings::Private;
  const store::OAuthSettings& settings = spec->settings.oauth;
  if (!spec->record.has_remote() || settings.mode == store::OAuthSettings::Mode::off) return std::nullopt;
  const bool is_asked_for = !settings.client_id.empty();
  for (const auto& header : spec->record.remote().headers()) {
    if (equal_ignoring_case(header.name(), "authorization") || (!is_asked_for && names_credential(header.name())))
      return std::nullopt;
  }
  const auto filled = supervisor::fill_in(*spec, {});
  const auto url = filled ? net::parse_url(filled->remote().url()) : fail(filled.error());
  if (!url || (!is_asked_for && uses_secret(spec->record.remote().url()))) return std::nullopt;
  const bool is_private =
      settings.is_private == Private::automatic ? url->is_plainly_private() : settings.is_private == Private::on;
  return Target{std::move(spec),
                std::move(user),
                *url,
                {{filled->remote().ca(), filled->remote().proxy()}, is_private, url->origin}};
}

std::string Target::name() const {
  return gateway::login_name_of(is_machine() && spec->personal_secrets.empty() ? "" : user, spec->record.id());
}

std::string Target::client_secret() const {
  const auto found = spec->secrets.find(settings().client_secret);
  return found == spec->secrets.end() ? "" : found->second;
}

Task<Result<Protection>> Target::discover(std::string metadata_url, std::stop_token stop) const {
  auto found = co_await find_protection(reach, url, std::move(metadata_url), settings().issuer, std::move(stop));
  if (found && !settings().issuer.empty() && found->provider.issuer() != settings().issuer)
    co_return fail(ErrorCode::denied, fmt::format("it names the issuer {}, and not that of its oauth-issuer",
                                                  excerpt(found->provider.issuer())));
  co_return found;
}

Task<Result<Client>> Target::client_at(Parts& parts, Provider provider, std::stop_token stop) const {
  const std::string set = fmt::format("mcphub config set --server {} ", spec->record.name());
  const std::string set_client = set + "oauth-client-id=ID 'oauth-client-secret=${secret:NAME}'";
  if (!settings().client_secret.empty() && client_secret().empty())
    co_return fail(ErrorCode::denied, fmt::format("the secret '{}' is not set", settings().client_secret), {},
                   "set it with mcphub secret set " + settings().client_secret);
  if (is_machine() && (settings().client_id.empty() || client_secret().empty()))
    co_return fail(ErrorCode::denied, "client credentials need a client and its secret", {}, "run " + set_client);
  if (settings().client_id.empty()) {
    auto client = co_await own_client(parts, reach, std::move(provider), std::move(stop));
    if (!client && client.error().code == ErrorCode::not_found)
      client.error().hint = fmt::format("an admin registers a client there with the redirect URI {}, and runs {}",
                                        parts.redirect_uri(), set_client);
    co_return client;
  }

  if (settings().issuer.empty()) {
    const std::string key = store::key::oauth_clients + hex(sha256(spec->record.id() + " " + settings().client_id));
    const auto first = co_await parts.store.get(key);
    if (!first) co_return fail(first.error());
    if (*first && (*first)->value != provider.issuer())
      co_return fail(ErrorCode::denied,
                     fmt::format("it now names the issuer {}, but its client is one of {}", excerpt(provider.issuer()),
                                 excerpt((*first)->value)),
                     {}, fmt::format("if the client has moved too, an admin runs {}oauth-issuer=URL", set));
    if (auto bound =
            *first ? Result<store::Version>() : co_await parts.store.commit({.puts = {{key, provider.issuer()}}});
        !bound)
      co_return fail(bound.error());
  }
  co_return prior_client(provider, settings().client_id, client_secret());
}

Task<Result<>> Target::obtain(Parts& parts, Grant& grant, mcp::Form fields) const {
  constexpr int64_t margin_ms = 30'000;
  Client client = grant.client();
  if (client.is_prior() && client.id() == settings().client_id && !client_secret().empty())
    client.set_secret(client_secret());
  fields.fields["resource"] = grant.resource();
  const int64_t asked_ms = unix_millis();
  const auto tokens = co_await request_tokens(parts, reach, client, std::move(fields));
  if (!tokens) co_return fail(tokens.error());

  grant.set_access_token(tokens->string("access_token"));
  if (!tokens->string("refresh_token").empty()) grant.set_refresh_token(tokens->string("refresh_token"));
  // Some providers write the number as a string.
  const double seconds =
      json::as_number(tokens->get("expires_in")).value_or(json::as_number(tokens->string("expires_in")).value_or(0));
  const auto life_ms = static_cast<int64_t>(std::clamp(seconds, 0.0, 1e9) * 1000);
  grant.set_expires_ms(life_ms == 0 ? 0 : asked_ms + life_ms);
  grant.set_due_ms(life_ms == 0 ? 0 : grant.expires_ms() - std::min(margin_ms, life_ms / 2));
  co_return Result<>();
}

}  // namespace mcphub::oauth
