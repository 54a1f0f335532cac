#include "daemon/oauth/authorizer.h"

#include <fmt/format.h>
#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/gateway/personal.h"
#include "daemon/store/records.h"

namespace mcphub::oauth {
namespace {

constexpr Duration link_reuse = 5min;

std::string flow_key(std::string_view kind, std::string_view secret) {
  return fmt::format("{}{}/{}", store::key::oauth_flows, kind, hex(sha256(secret)));
}

std::string code_key(std::string_view code) {
  std::string plain = to_lower(trim(code));
  std::erase(plain, '-');
  return flow_key("code", plain);
}

std::string make_code() {
  constexpr std::string_view alphabet = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789";
  std::string code;
  for (const unsigned char byte : random_bytes(12))
    code.append(code.size() % 5 == 4 ? "-" : "").push_back(alphabet[byte % alphabet.size()]);
  return code;
}

/// A link can be passed on, and whoever follows it would give their account to the user who began.
bool needs_confirmation(const gateway::Snapshot& snapshot) {
  const store::HubSettings& settings = snapshot.settings;
  if (settings.oauth_confirm != store::HubSettings::Confirm::automatic)
    return settings.oauth_confirm == store::HubSettings::Confirm::on;
  return snapshot.accounts.users.size() > 1 &&
         (!settings.public_url.empty() || !store::parse_listen_address(settings.listen)->is_loopback());
}

std::string scope_for(const Target& target, const Challenge& demand, const Protection& found, const Grant& held) {
  const bool wants_more = demand.error == "insufficient_scope";
  const std::string earlier = held.client().issuer() == found.provider.issuer() ? held.scope() : "";
  std::string scope = target.settings().scope;
  if (wants_more || scope.empty()) scope = joined_scopes(joined_scopes(scope, earlier), demand.scope);
  if (scope.empty()) scope = found.scope;
  return !scope.empty() && found.provider.lists("scopes_supported", "offline_access")
             ? joined_scopes(scope, "offline_access")
             : scope;
}

}  // namespace

std::shared_ptr<upstream::Bearer> Authorizer::bearer_for(Spec spec, std::string user) {
  auto target = Target::of(std::move(spec), std::move(user));
  return target ? grants_.bearer_for(std::move(*target)) : nullptr;
}

bool Authorizer::has_lost_login(Spec spec, std::string user) const {
  const auto target = Target::of(std::move(spec), std::move(user));
  return target && grants_.has_turned_away(*target);
}

bool Authorizer::has_demand(Spec spec, std::string user) const {
  const auto target = Target::of(std::move(spec), std::move(user));
  return target && grants_.demand_of(*target);
}

Task<Result<std::string>> Authorizer::link_for(Spec spec, std::string user, std::stop_token stop) {
  const Subscription work = parts_.begin_work();
  const auto target = Target::of(spec, std::move(user));
  if (!target || target->is_machine())
    co_return fail(ErrorCode::failed, fmt::format("'{}' takes no login", spec->record.name()),
                   !spec->record.has_remote() ? "it is not a remote server"
                   : target                   ? "it uses client credentials"
                                              : "it has a credential of another kind, or oauth=off");
  // One at a time for a server, or the hub would register twice.
  const std::string& id = spec->record.id();
  while (!beginning_.insert(id).second) {
    if (!co_await begun_.wait(never, stop)) co_return fail(ErrorCode::cancelled, "the request was cancelled");
  }
  const Finally leave([&] {
    beginning_.erase(id);
    begun_.notify();
  });
  co_return co_await begin(*target, stop);
}

Task<Result<std::string>> Authorizer::begin(const Target& target, std::stop_token stop) {
  const auto held = co_await grants_.read(target);
  if (!held) co_return fail(held.error());
  const Challenge demand = grants_.demand_of(target).value_or(Challenge{.metadata_url = held->grant.metadata_url()});
  const auto found = co_await target.discover(demand.metadata_url, stop);
  if (!found) co_return fail(found.error());
  const Provider& provider = found->provider;
  if (!provider.lists("code_challenge_methods_supported", "S256"))
    co_return fail(ErrorCode::denied, fmt::format("{} does not offer PKCE with S256", excerpt(provider.issuer())));
  const auto client = co_await target.client_at(parts_, provider, stop);
  if (!client) co_return fail(client.error());

  Flow flow;
  Grant& grant = *flow.mutable_grant();
  *grant.mutable_client() = *client;
  grant.set_server_url(target.url.text);
  grant.set_resource(found->resource);
  grant.set_metadata_url(demand.metadata_url);
  grant.set_scope(scope_for(target, demand, *found, held->grant));
  flow.set_user(target.user);
  if (const auto& users = parts_.snapshots.current()->accounts.users; users.contains(target.user))
    flow.set_user_id(users.at(target.user).id());
  flow.set_server(target.spec->record.name());
  flow.set_server_id(target.spec->record.id());
  flow.set_redirect_uri(parts_.redirect_uri());
  flow.set_expects_issuer(provider.metadata.get("authorization_response_iss_parameter_supported") == "true");
  const std::string wish = sha256(flow.SerializeAsString());
  std::erase_if(links_, [](const auto& entry) { return Clock::now() > entry.second.made + link_reuse; });
  if (const auto known = links_.find(target.name()); known != links_.end() && known->second.wish == wish)
    co_return known->second.url;

  flow.set_verifier(base64url(random_bytes(32)));
  flow.set_link(hex(random_bytes(16)));
  // OpenID providers give a refresh token only with a consent that was asked for.
  const auto url = authorization_link(provider, target.reach, *client, flow.verifier(),
                                      {{{"state", flow.link()},
                                        {"redirect_uri", flow.redirect_uri()},
                                        {"resource", grant.resource()},
                                        {"scope", grant.scope()},
                                        {"prompt", grant.scope().contains("offline_access") ? "consent" : ""}}});
  if (!url) co_return url;
  if (auto kept = co_await parts_.keep(flow_key("link", flow.link()), flow, flow_life); !kept)
    co_return fail(kept.error());
  links_[target.name()] = {wish, *url, Clock::now()};
  co_return url;
}

Result<Target> Authorizer::target_of(const Flow& flow) const {
  const gateway::Snapshot& snapshot = *parts_.snapshots.current();
  const auto server = snapshot.servers.find(flow.server());
  const bool is_there = server != snapshot.servers.end() && server->second.spec->record.id() == flow.server_id() &&
                        snapshot.accounts.users.contains(flow.user()) &&
                        snapshot.accounts.users.at(flow.user()).id() == flow.user_id();
  const auto target = is_there ? Target::of(server->second.for_user(flow.user()).spec, flow.user()) : std::nullopt;
  if (target && !target->is_machine() && target->url.text == flow.grant().server_url()) return *target;
  return fail(ErrorCode::failed, "the server or the user has changed since the link was made");
}

Task<Result<Authorizer::Progress>> Authorizer::finish(mcp::Form answer) {
  const Subscription work = parts_.begin_work();
  Flow flow;
  if (auto known = co_await parts_.recall(flow_key("link", answer.get("state")), flow, true); !known)
    co_return fail(known.error().within("the link is no longer good"));
  links_.erase(gateway::login_name_of(flow.user(), flow.server_id()));
  auto progress = co_await redeem(flow, std::move(answer));
  if (!progress)
    log::warn("oauth.refused", {{"server", flow.server()}, {"user", flow.user()}, {"error", progress.error().text()}});
  steps.notify(flow.link(), progress);
  co_return progress;
}

Task<Result<Authorizer::Progress>> Authorizer::redeem(Flow flow, mcp::Form answer) {
  const auto code = code_of(answer, flow.grant().client().issuer(), flow.expects_issuer());
  const auto target = code ? target_of(flow) : fail(code.error());
  if (!target) co_return fail(target.error());
  auto done = co_await target->obtain(parts_, *flow.mutable_grant(),
                                      {{{"grant_type", "authorization_code"},
                                        {"code", *code},
                                        {"code_verifier", flow.verifier()},
                                        {"redirect_uri", flow.redirect_uri()}}});
  if (!done) co_return fail(done.error());
  if (!needs_confirmation(*parts_.snapshots.current())) co_return co_await keep(std::move(flow));

  Progress waiting{flow.user(), flow.server(), make_code()};
  done = co_await parts_.keep(code_key(waiting.code), flow, flow_life);
  if (!done) co_return fail(done.error());
  co_return waiting;
}

Task<Result<Authorizer::Progress>> Authorizer::confirm(std::string code, std::string user, std::string server) {
  const Subscription work = parts_.begin_work();
  Flow flow;
  if (co_await parts_.recall(code_key(code), flow, false) && flow.user() == user && !server.empty() &&
      flow.server() != server)
    co_return fail(ErrorCode::failed, fmt::format("the code is for '{}'", flow.server()));
  if (auto known = co_await parts_.recall(code_key(code), flow, true); !known)
    co_return fail(known.error().within("the code is not good"));
  Result<Progress> progress = fail(ErrorCode::denied, "another user began this login, so it was dropped", {},
                                   "use only a link that you asked for yourself");
  if (flow.user() == user) {
    progress = co_await keep(flow);
  } else {
    log::warn("oauth.wrong-user", {{"server", flow.server()}, {"user", user}, {"subject", flow.user()}});
  }
  steps.notify(flow.link(), progress);
  co_return progress;
}

Task<Result<Authorizer::Progress>> Authorizer::keep(Flow flow) {
  const auto target = target_of(flow);
  auto done = target ? co_await grants_.replace(*target, flow.grant()) : fail(target.error());
  // A server may let anyone in, and give more to those who log in.
  if (done && !target->spec->record.uses_oauth()) done = co_await mark_server(parts_.store, target->spec->record);
  if (!done) co_return fail(done.error());
  co_await parts_.record("oauth.authorized", flow.user(), flow.server(),
                         json::Object{{"issuer", json::quote(excerpt(flow.grant().client().issuer()))},
                                      {"scope", json::quote(excerpt(flow.grant().scope(), 2000))}}
                             .text());
  co_await parts_.snapshots.settled_everywhere();
  const auto listed = co_await list_for(flow.server(), flow.user());
  co_return Progress{flow.user(), flow.server(), {}, listed ? "" : listed.error().message};
}

void Authorizer::hear(const std::string& state, const Result<Progress>& progress) {
  std::erase_if(links_, [&](const auto& entry) { return entry.second.url.contains(state); });
  const auto& servers = parts_.snapshots.current()->servers;
  if (progress && progress->code.empty() && servers.contains(progress->server))
    grants_.forget_demand(gateway::login_name_of(progress->user, servers.at(progress->server).spec->record.id()));
  steps.notify(state, progress);
}

Task<Result<>> Authorizer::forget(Spec spec, std::string user) {
  const std::string name = gateway::login_name_of(user, spec->record.id());
  if (!parts_.snapshots.current()->personal.contains(name))
    co_return fail(ErrorCode::not_found, fmt::format("you have no login to '{}'", spec->record.name()));
  if (auto done = co_await parts_.store.commit({.deletes = {store::key::personal + name}}); !done)
    co_return fail(done.error());
  co_await parts_.snapshots.settled();
  co_return Result<>();
}

}  // namespace mcphub::oauth
