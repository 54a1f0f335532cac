#include "daemon/oauth/grants.h"

#include <fmt/format.h>
#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/gateway/personal.h"
#include "daemon/store/records.h"
#include "daemon/store/servers.h"

namespace mcphub::oauth {
namespace {

/// How long a provider that has failed is left alone.
constexpr Duration renewal_pause = 1s;

bool has_come(int64_t time_ms) {
  return time_ms != 0 && time_ms <= unix_millis();
}

}  // namespace

class Grants::TargetBearer final : public upstream::Bearer {
 public:
  TargetBearer(Grants& grants, Target target) : grants_(grants), target_(std::move(target)) {}
  Task<Result<std::string>> token(std::stop_token stop) override { return grants_.token(target_, std::move(stop)); }
  Task<Result<bool>> refused(Refusal refusal, std::stop_token stop) override {
    return grants_.refused(target_, std::move(refusal), std::move(stop));
  }

 private:
  Grants& grants_;
  Target target_;
};

std::shared_ptr<upstream::Bearer> Grants::bearer_for(Target target) {
  // The instance may be new because the client is.
  if (const auto known = of_machines_.find(target.name());
      known != of_machines_.end() &&
      (known->second.client().id() != target.settings().client_id ||
       known->second.client().secret() != target.client_secret() ||
       joined_scopes(known->second.scope(), target.settings().scope) != known->second.scope()))
    of_machines_.erase(known);
  return std::make_shared<TargetBearer>(*this, std::move(target));
}

Task<Result<Grants::Held>> Grants::read(const Target& target) {
  Held held;
  if (target.is_machine()) {
    held.grant = of_machines_[target.name()];
  } else if (!target.user.empty()) {
    const auto entry = co_await parts_.store.recall(store::key::personal + target.name());
    if (!entry) co_return fail(entry.error());
    if (!*entry) co_return held;
    const auto sealed = store::decode<store::v1::Secret>(**entry).value_or(store::v1::Secret());
    held = {parts_.vault.unwrap<Grant>(sealed).value_or(Grant()), sealed.login(), (*entry)->version};
  }
  if (held.grant.server_url() != target.url.text) held.grant.Clear();
  co_return held;
}

Task<Result<>> Grants::write(const Target& target, const Held& held, bool is_new) {
  store::v1::Secret sealed = parts_.vault.wrap(target.name(), held.grant.SerializeAsString());
  sealed.set_login(held.login);
  const std::string key = store::key::personal + target.name();
  store::Transaction change{.puts = {{key, sealed.SerializeAsString()}}};
  // A login that was made or forgotten during a refresh is the newer word.
  if (!is_new) change.conditions = {{key, held.version}};
  const auto done = co_await parts_.store.commit(std::move(change));
  co_return done || done.error().code == ErrorCode::conflict ? Result<>() : fail(done.error());
}

Task<Result<>> Grants::replace(const Target& target, Grant grant) {
  demands_.erase(target.name());
  co_return co_await write(target, {std::move(grant), hex(random_bytes(8))}, true);
}

std::optional<Challenge> Grants::demand_of(const Target& target) const {
  for (const std::string& name : {target.name(), gateway::login_name_of({}, target.spec->record.id())}) {
    if (demands_.contains(name)) return demands_.at(name);
  }
  return std::nullopt;
}

bool Grants::has_turned_away(const Target& target) const {
  const auto demand = demands_.find(target.name());
  return !target.is_machine() && demand != demands_.end() && demand->second.error != "insufficient_scope";
}

Task<Result<std::string>> Grants::token(Target target, std::stop_token stop) {
  // Most servers never ask for one.
  if (!target.is_machine() && !target.spec->needs_logins()) co_return "";
  const Subscription work = parts_.begin_work();
  auto held = co_await read(target);
  if (held && has_come(held->grant.due_ms()) && (target.is_machine() || !held->grant.refresh_token().empty())) {
    const auto renewed = co_await renew(target, held->grant.access_token(), stop);
    if (!renewed && has_come(held->grant.expires_ms())) co_return fail(renewed.error());
    held = co_await read(target);
  }
  if (!held) co_return fail(held.error());
  co_return held->grant.access_token();
}

Task<Result<bool>> Grants::refused(Target target, upstream::Bearer::Refusal refusal, std::stop_token stop) {
  const Subscription work = parts_.begin_work();
  Challenge challenge = Challenge::parse(refusal.challenge);
  const bool wants_more = challenge.error == "insufficient_scope";
  if (refusal.status == 403 && !wants_more) co_return false;
  auto held = co_await read(target);
  if (!held) co_return fail(held.error());
  const Grant& grant = held->grant;
  const bool has_token = !grant.access_token().empty();
  if (has_token && grant.access_token() != refusal.token && !refusal.is_second && !refusal.token.empty())
    co_return true;
  if (has_token && wants_more && joined_scopes(grant.scope(), challenge.scope) == grant.scope())
    co_return fail(ErrorCode::denied,
                   fmt::format("it wants the scope '{}', which was asked for and not given", excerpt(challenge.scope)),
                   {}, "ask whoever runs its authorization server for that right");

  if (target.is_machine()) {
    if (refusal.is_second) co_return false;
    demands_[target.name()] = challenge;
    const auto renewed = co_await renew(target, refusal.token, stop);
    co_return renewed ? Result<bool>(true) : fail(renewed.error());
  }
  if (!wants_more && !refusal.is_second && !grant.refresh_token().empty()) {
    if (auto renewed = co_await renew(target, refusal.token, stop); !renewed) co_return fail(renewed.error());
    held = co_await read(target);
    if (held && !held->grant.access_token().empty()) co_return true;
  }
  co_return co_await ask_for_login(target, std::move(challenge), stop);
}

Task<Result<bool>> Grants::ask_for_login(const Target& target, Challenge challenge, std::stop_token stop) {
  const store::v1::Server& record = target.spec->record;
  if (const auto found = co_await target.discover(challenge.metadata_url, std::move(stop)); !found)
    co_return found.error().code == ErrorCode::not_found ? Result<bool>(false) : fail(found.error());
  // One that is on trial is not stored yet, and is marked as it is.
  if (!record.uses_oauth()) std::ignore = co_await mark_server(parts_.store, record);
  const bool wants_more = challenge.error == "insufficient_scope";
  const std::string what =
      wants_more ? fmt::format("it needs a login with the scope '{}'", excerpt(challenge.scope)) : "it needs a login";
  Challenge& demand = demands_[target.name()];
  // Two calls may each have asked for a scope before the user gets to either.
  if (wants_more && demand.error == challenge.error)
    challenge.scope = joined_scopes(demand.scope, challenge.scope).substr(0, 4096);
  demand = std::move(challenge);
  co_return fail(ErrorCode::needs_login, what, {}, "run mcphub authorize " + record.name());
}

Task<Result<>> Grants::renew(const Target& target, std::string stale, std::stop_token stop) {
  std::shared_ptr<Renewal>& known = renewals_[target.name()];
  if (!known || (known->result && (*known->result || Clock::now() > known->ended + renewal_pause))) {
    known = std::make_shared<Renewal>();
    spawn(run_renewal(target, std::move(stale), known, parts_.begin_work()));
  }
  const auto renewal = known;
  while (!renewal->result && co_await renewal->done.wait(never, stop)) {
  }
  co_return renewal->result.value_or(fail(ErrorCode::cancelled, "the request was cancelled"));
}

Task<> Grants::run_renewal(Target target, std::string stale, std::shared_ptr<Renewal> renewal, Subscription /*work*/) {
  const auto held = co_await read(target);
  Result<> done = held ? Result<>() : fail(held.error());
  if (held && held->grant.access_token() == stale)
    done = co_await (target.is_machine()        ? use_client_credentials(target)
                     : parts_.store.is_shared() ? refresh_alone(target, stale)
                                                : refresh(target, *held));
  if (!done)
    log::warn("oauth.refresh",
              {{"server", target.spec->record.name()}, {"user", target.user}, {"error", done.error().text()}});
  renewal->result = std::move(done);
  renewal->ended = Clock::now();
  renewal->done.notify();
}

/// A provider may accept a refresh token only once, so nodes take turns.
Task<Result<>> Grants::refresh_alone(const Target& target, std::string stale) {
  const std::string turn = store::key::oauth_refreshes + target.name();
  for (;;) {
    const auto taken =
        co_await parts_.store.commit({.conditions = {{turn, store::absent}}, .puts = {{turn, "", 1min}}});
    if (!taken && (taken.error().code != ErrorCode::conflict || parts_.stopping.stop_requested()))
      co_return fail(ErrorCode::unavailable, "its login could not be refreshed: " + taken.error().message);
    const auto held = co_await read(target);
    Result<> done = held ? Result<>() : fail(held.error());
    const bool is_due = held && held->grant.access_token() == stale;
    if (taken && is_due) done = co_await refresh(target, *held);
    if (taken) std::ignore = co_await parts_.store.commit({.conditions = {{turn, *taken}}, .deletes = {turn}});
    if (taken || !is_due) co_return done;
    co_await sleep_for(100ms, parts_.stopping);
  }
}

Task<Result<>> Grants::refresh(const Target& target, Held held) {
  Grant& grant = held.grant;
  const auto done = co_await target.obtain(
      parts_, grant, {{{"grant_type", "refresh_token"}, {"refresh_token", grant.refresh_token()}}});
  if (!done && done.error().code != ErrorCode::needs_login)
    co_return fail(done.error().code, "its login could not be refreshed: " + done.error().text(), {},
                   "try again, or run mcphub authorize " + target.spec->record.name());
  if (!done) {
    // The rest stays, so that the user's tools stay listed and the next login asks for the same.
    grant.clear_access_token();
    grant.clear_refresh_token();
  }
  co_return co_await write(target, held, false);
}

Task<Result<>> Grants::use_client_credentials(const Target& target) {
  const Challenge demand = demands_[target.name()];
  const auto found = co_await target.discover(demand.metadata_url, parts_.stopping);
  const auto client = found ? co_await target.client_at(parts_, found->provider, parts_.stopping) : fail(found.error());
  if (!client) co_return fail(client.error());
  Grant grant;
  *grant.mutable_client() = *client;
  grant.set_server_url(target.url.text);
  grant.set_resource(found->resource);
  const std::string& given = target.settings().scope;
  grant.set_scope(demand.error == "insufficient_scope"
                      ? joined_scopes(of_machines_[target.name()].scope(), demand.scope)
                  : !given.empty()       ? given
                  : demand.scope.empty() ? found->scope
                                         : demand.scope);
  if (auto done =
          co_await target.obtain(parts_, grant, {{{"grant_type", "client_credentials"}, {"scope", grant.scope()}}});
      !done)
    co_return fail(done.error().code == ErrorCode::needs_login ? ErrorCode::denied : done.error().code,
                   done.error().message);
  of_machines_[target.name()] = std::move(grant);
  co_return Result<>();
}

Task<Result<>> mark_server(store::Store& store, const store::v1::Server& record) {
  co_return co_await store::update_server(store, record.name(), [&](store::v1::Server& stored) -> Result<> {
    if (stored.id() != record.id()) return fail(store::no_such_server(record.name()));
    stored.set_uses_oauth(true);
    return {};
  });
}

}  // namespace mcphub::oauth
