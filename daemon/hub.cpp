#include "daemon/hub.h"

#include "common/base/log.h"
#include "common/process/mounts.h"
#include "common/process/strays.h"
#include "daemon/admin/grpc_server.h"
#include "daemon/admin/monitoring.h"
#include "daemon/admin/other_nodes.h"
#include "daemon/admin/server_status.h"
#include "daemon/cluster/keys.h"
#include "daemon/cluster/migration.h"
#include "daemon/console/routes.h"
#include "daemon/endpoint/endpoint.h"
#include "daemon/http/server.h"
#include "daemon/listener.h"
#include "daemon/state.h"
#include "mcphub/version.h"

namespace mcphub {
namespace {

void apply(const gateway::Snapshot& snapshot, supervisor::Supervisor& supervisor, audit::Log& audit) {
  audit.set_retention(snapshot.settings.audit_retention);
  log::set_level(snapshot.settings.log_level);
  for (const std::string* file :
       {&snapshot.settings.tls_key, &snapshot.settings.etcd_key, &snapshot.settings.etcd_password_file}) {
    if (!file->empty()) process::forbid(*file);
  }
  std::vector<std::shared_ptr<const supervisor::ServerSpec>> servers;
  servers.reserve(snapshot.servers.size());
  for (const auto& [name, server] : snapshot.servers) servers.push_back(server.spec);
  supervisor::Users users{snapshot.accounts.owner};
  for (const auto& [name, user] : snapshot.accounts.users) users.ids.emplace(name, user.id());
  const store::HubSettings& settings = snapshot.settings;
  supervisor.apply(servers, std::move(users), {settings.max_message, settings.max_depth, settings.max_tools});
}

Task<> record_refusal(audit::Log& audit, std::string server, std::string destination) {
  audit::Record record;
  record.set_kind("hub");
  record.set_method("egress.refused");
  record.set_server(std::move(server));
  record.set_uri(std::move(destination));
  record.set_decision("deny");
  record.set_outcome("refused");
  std::ignore = co_await audit.append(record);
}

/// Opens the admin API: on the home's socket, and at `admin-listen` if that is set.
Task<Result<>> open_admin(admin::Hub& hub, std::vector<std::unique_ptr<admin::GrpcServer>>& servers) {
  if (auto address = store::parse_listen_address(hub.snapshots.current()->settings.admin_listen)) {
    auto server = admin::GrpcServer::listen(*address, hub);
    if (!server) co_return fail(server.error());
    servers.push_back(std::move(*server));
    hub.admin_address = address->text();
    hub.endpoint.set_admin_port(address->port);
    if (auto stored = co_await remember_settings(hub.store, hub.snapshots, {{"admin-listen", address->text()}});
        !stored)
      co_return stored;
  }
  auto server = admin::GrpcServer::start(hub.home, hub);
  if (!server) co_return fail(server.error());
  servers.push_back(std::move(*server));
  co_return Result<>();
}

Task<Result<>> serve(const Home& home, const HubOptions& options, std::stop_source stop, const State& state,
                     const identity::Vault& vault, gateway::Snapshots& snapshots, http::Certificates& certificates) {
  store::Store& store = state.store();
  const auto peer_key = state.node ? co_await cluster::open_peer_key(store, vault, options.vault.forget_secrets) : "";
  const auto is_unmigrated = !peer_key    ? fail(peer_key.error())
                             : state.node ? co_await cluster::is_unmigrated(*state.node)
                                          : false;
  if (!is_unmigrated) co_return fail(is_unmigrated.error());
  const std::string working_admin_address = snapshots.current()->settings.admin_listen;
  const auto listener = co_await open_listener(options, store, snapshots, certificates);
  if (!listener) co_return fail(listener.error());
  http::Server& http = *listener->server;
  const std::string& origin = listener->origin;

  audit::Log audit(home.audit());
  oauth::Parts oauth{store, vault, snapshots, audit, stop.get_token(), origin};
  oauth::Authorizer authorizer(oauth);
  supervisor::Supervisor supervisor(home, store, authorizer);
  install::Registries registries(home, store);
  if (auto loaded = co_await registries.own().load(); !loaded) co_return loaded;
  install::Installer installer(home, store, vault, registries, supervisor, [&] { return snapshots.settled(); });
  if (auto swept = co_await installer.sweep(!*is_unmigrated); !swept) co_return swept;

  co_await audit.start();
  gateway::Gateway gateway(store, snapshots, supervisor, audit);
  if (auto started = co_await gateway.start(); !started) co_return started;
  telemetry::Telemetry telemetry(gateway, snapshots, vault);
  endpoint::OAuthRoutes oauth_routes(oauth, authorizer);
  endpoint::Endpoint endpoint(
      store, snapshots, gateway, oauth_routes, registries.own(),
      {http.port(), options.no_auth, certificates.current() != nullptr, state.node ? state.node->id() : ""});
  std::optional<cluster::Node> node;
  if (state.node)
    node.emplace(cluster::Hub{home, *state.node, snapshots, supervisor, installer, registries.own(), gateway,
                              authorizer, endpoint},
                 *peer_key, *is_unmigrated);

  admin::Hub hub{home,
                 store,
                 vault,
                 snapshots,
                 supervisor,
                 registries,
                 installer,
                 gateway,
                 audit,
                 endpoint,
                 certificates,
                 authorizer,
                 oauth,
                 telemetry,
                 origin,
                 options.no_auth,
                 [&] { stop.request_stop(); },
                 node ? &*node : nullptr};
  authorizer.list_for = [&](std::string server, std::string user) {
    return admin::list_for(hub, std::move(server), std::move(user), stop.get_token());
  };
  std::vector<std::unique_ptr<admin::GrpcServer>> admin;
  auto opened = node ? co_await node->start() : Result<>();
  if (opened) opened = co_await open_admin(hub, admin);
  if (!opened) {
    for (const auto& server : admin) co_await server->stop();
    std::ignore = co_await remember_settings(store, snapshots, {{"admin-listen", working_admin_address}});
    co_await endpoint.stop();
    if (node) co_await node->stop();
    co_await gateway.stop();
    co_return opened;
  }

  apply(*snapshots.current(), supervisor, audit);
  const Subscription follow =
      snapshots.on_change([&](const gateway::Snapshot& snapshot) { apply(snapshot, supervisor, audit); });
  const Subscription on_refusal =
      supervisor.refusals.add([&](const std::string& server, const std::string& destination) {
        spawn(record_refusal(audit, server, destination));
      });
  const std::stop_source closing;
  auto route = [&](http::Exchange& exchange) {
    const std::string& path = exchange.request().path;
    if (console::is_route(path)) return console::serve(hub, exchange, closing.get_token());
    return admin::is_monitoring_route(path) ? admin::serve_monitoring(hub, http, exchange) : endpoint.handle(exchange);
  };
  http.start(route, [&] { return snapshots.current()->settings.max_headers; });
  if (node) {
    admin::serve_other_nodes(hub);
    node->serve();
  }
  log::info("hub.started", {{"version", version}, {"endpoint", hub.url()}, {"auth", options.no_auth ? "off" : "on"}});
  options.on_ready(hub.url());

  while (!stop.stop_requested()) co_await sleep_for(24h, stop.get_token());

  // The listeners outlive the calls, so that replies still go out and cancellations still come in.
  log::info("hub.stopping");
  co_await gateway.drain(Clock::now() + snapshots.current()->settings.drain_timeout);
  co_await supervisor.shut_down();
  co_await endpoint.stop();
  closing.request_stop();
  if (node) co_await node->stop();
  co_await http.stop(Clock::now() + 2s);
  for (const auto& server : admin) co_await server->stop();
  co_await oauth.stop();
  co_await registries.stop();
  co_await gateway.stop();
  co_await telemetry.spans.stop();
  co_await audit.stop();
  log::info("hub.stopped");
  co_return Result<>();
}

}  // namespace

Task<Result<>> run_hub(Home home, HubOptions options, std::stop_source stop) {
  const auto state = co_await State::open(home, options.settings);
  if (!state) co_return fail(state.error());
  process::adopt_home(home.root());
  Result<> done;
  auto vault = co_await (state->node ? cluster::open_vault(*state->node, home, options.vault)
                                     : identity::Vault::open(state->store(), home, options.vault));
  if (vault) {
    if (vault->key_file() != home.key_file()) process::forbid(vault->key_file());
    gateway::Snapshots snapshots(state->store(), *vault);
    done = co_await snapshots.start();
    http::Certificates certificates;
    if (done) done = co_await serve(home, options, stop, *state, *vault, snapshots, certificates);
    co_await certificates.stop();
    co_await snapshots.stop();
  } else {
    done = fail(vault.error());
  }
  co_await state->close();
  co_return done;
}

}  // namespace mcphub
