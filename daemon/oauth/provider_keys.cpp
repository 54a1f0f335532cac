#include "daemon/oauth/provider_keys.h"

#include <fmt/format.h>
#include <utility>
#include "common/base/files.h"
#include "common/base/log.h"

namespace mcphub::oauth {
namespace {

constexpr Duration keys_fresh_for = 10min;
constexpr Duration keys_good_for = 24h;
/// Anyone can send a token with an unknown key.
constexpr Duration fetch_pause = 2s;

Task<Result<ProviderKeys::Known>> fetch_keys(std::string issuer, std::string ca_file, std::stop_token stop) {
  const auto ca = ca_file.empty() ? "" : co_await offload([&] { return read_file(ca_file); });
  if (!ca) co_return fail(ca.error());
  // An admin named the provider, so it may be anywhere.
  const Reach reach{.path = {.ca = *ca}, .is_private = true};
  const auto provider = co_await find_provider(reach, issuer, stop);
  if (!provider) co_return fail(provider.error());
  for (const char* key :
       {"jwks_uri", "authorization_endpoint", "token_endpoint", "userinfo_endpoint", "registration_endpoint"}) {
    const auto url = net::parse_url(provider->metadata.string(key));
    if (url && !url->is_secure() && !url->is_loopback())
      co_return fail(ErrorCode::denied, fmt::format("its {} is not https", key));
  }
  const auto reply = co_await ask(reach, provider->metadata.string("jwks_uri"), stop);
  if (!reply || !reply->is_success())
    co_return fail(ErrorCode::unavailable, "its keys could not be read",
                   reply ? reply->complaint() : reply.error().text());
  co_return ProviderKeys::Known{reach, *provider, KeySet(reply->body)};
}

}  // namespace

void ProviderKeys::follow_settings() {
  const store::HubSettings& settings = parts_.snapshots.current()->settings;
  if (settings.oidc_issuer != issuer_ || settings.oidc_ca != ca_file_ || Clock::now() > known_at_ + keys_good_for)
    known_.reset();
  issuer_ = settings.oidc_issuer;
  ca_file_ = settings.oidc_ca;
}

void ProviderKeys::begin_fetch() {
  if (std::exchange(wanted_, begun_ + 1) == ended_) spawn(run_fetches(parts_.begin_work()));
}

Task<> ProviderKeys::fetch_anew() {
  begin_fetch();
  for (const uint64_t wanted = wanted_; ended_ < wanted;) co_await fetched_.wait();
}

Task<> ProviderKeys::run_fetches(Subscription /*work*/) {
  while (ended_ < wanted_) {
    if (begun_ > 0) co_await sleep_for(std::chrono::duration_cast<Duration>(tried_at_ + fetch_pause - Clock::now()));
    ++begun_;
    tried_at_ = Clock::now();
    const std::string issuer = issuer_;
    auto found = co_await fetch_keys(issuer, ca_file_, parts_.stopping);
    fault_ = found ? std::nullopt
                   : std::optional(Error{ErrorCode::unavailable, "the provider of single sign-on could not be asked",
                                         found.error().text(), "an admin should check oidc-issuer and oidc-ca"});
    if (fault_) log::warn("sign-on.provider", {{"error", found.error().text()}});
    if (found && issuer == issuer_) {
      known_ = std::make_shared<const Known>(std::move(*found));
      known_at_ = Clock::now();
    }
    ++ended_;
    fetched_.notify();
  }
}

Task<Result<std::shared_ptr<const ProviderKeys::Known>>> ProviderKeys::current() {
  follow_settings();
  if (issuer_.empty()) co_return fail(ErrorCode::not_found, "this hub has no single sign-on");
  // A provider that is down holds nobody up again.
  const bool is_stale = Clock::now() > known_at_ + keys_fresh_for;
  if (!known_ || (is_stale && !fault_)) {
    co_await fetch_anew();
  } else if (is_stale) {
    begin_fetch();
  }
  if (known_) co_return known_;
  co_return fail(fault_.value_or(Error{ErrorCode::unavailable, "the provider of single sign-on has just changed"}));
}

Task<Result<Jwt>> ProviderKeys::verify(std::string text, std::vector<std::string> audiences) {
  auto token = Jwt::parse(text);
  if (!token) co_return token;
  const uint64_t fetches = ended_;
  const auto known = co_await current();
  if (!known) co_return fail(known.error());
  if (auto fits = token->check_claims((*known)->provider.issuer(), audiences, unix_millis()); !fits)
    co_return fail(fits.error());
  if ((*known)->keys.has_signed(*token)) co_return token;

  auto is_signed = [&] {
    return known_ && known_->provider.issuer() == (*known)->provider.issuer() && known_->keys.has_signed(*token);
  };
  // A fetch that is under way may bring the key, though one that began too early proves nothing against it.
  const bool has_fetched = fetches != ended_;
  for (const uint64_t running = begun_; ended_ < running;) co_await fetched_.wait();
  if (is_signed()) co_return token;
  if (!has_fetched) co_await fetch_anew();
  if (is_signed()) co_return token;
  co_return fail(fault_.value_or(Error{ErrorCode::unauthenticated, "the token's signature is not the provider's"}));
}

}  // namespace mcphub::oauth
