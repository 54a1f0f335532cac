#include "daemon/hub.h"

#include "common/base/log.h"
#include "common/process/mounts.h"
#include "common/process/strays.h"
#include "daemon/admin/grpc_server.h"
#include "daemon/endpoint/endpoint.h"
#include "daemon/http/server.h"
#include "daemon/store/rocksdb_store.h"
#include "mcphub/version.h"

namespace mcphub {
namespace {

void apply(const gateway::Snapshot& snapshot, supervisor::Supervisor& supervisor, audit::Log& audit) {
  audit.set_retention(snapshot.settings.audit_retention);
  log::set_level(snapshot.settings.log_level);
  std::vector<std::shared_ptr<const supervisor::ServerSpec>> servers;
  servers.reserve(snapshot.servers.size());
  for (const auto& [name, server] : snapshot.servers) servers.push_back(server.spec);
  supervisor::Users users{snapshot.accounts.owner};
  for (const auto& [name, user] : snapshot.accounts.users) users.names.insert(name);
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
  std::ignore = co_await audit.append(std::move(record));
}

struct Listener {
  std::unique_ptr<http::Server> server;
  std::string address;
};

/// Binds the address, and remembers it with the port that it got.
Task<Result<Listener>> listen(store::Store& store, std::string wanted, std::string remembered) {
  auto address = store::parse_listen_address(wanted.empty() ? remembered : wanted);
  if (!address) co_return fail(address.error());
  auto server = http::Server::listen(address->host, address->port);
  if (!server) co_return fail(server.error());
  address->port = (*server)->port();
  if (address->text() != remembered) {
    auto stored = co_await store::update<store::v1::Hub>(store, store::key::hub, {}, [&](store::v1::Hub& hub) {
      (*hub.mutable_settings())["listen"] = address->text();
      return Result<>();
    });
    if (!stored) co_return fail(stored.error());
  }
  co_return Listener{std::move(*server), address->text()};
}

Task<Result<>> serve(const Home& home, const HubOptions& options, std::stop_source stop, store::Store& store,
                     const identity::Vault& vault, gateway::Snapshots& snapshots) {
  auto listener = co_await listen(store, options.listen, snapshots.current()->settings.listen);
  if (!listener) co_return fail(listener.error());
  http::Server& http = *listener->server;
  co_await snapshots.settled();

  supervisor::Supervisor supervisor(home, store);
  install::Registries registries(home, store);
  install::Installer installer(home, store, vault, registries, supervisor, [&] { return snapshots.settled(); });
  if (auto swept = co_await installer.sweep(); !swept) co_return swept;
  audit::Log audit(home.audit());
  co_await audit.start();
  gateway::Gateway gateway(store, snapshots, supervisor, audit);
  if (auto started = co_await gateway.start(); !started) co_return started;
  endpoint::Endpoint endpoint(store, snapshots, gateway, {http.port(), options.no_auth});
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
                 "http://" + listener->address + "/mcp",
                 options.no_auth,
                 [&] { stop.request_stop(); }};
  auto admin = admin::GrpcServer::start(home, hub);
  if (!admin) {
    co_await endpoint.stop();
    co_await gateway.stop();
    co_return fail(admin.error());
  }

  apply(*snapshots.current(), supervisor, audit);
  const Subscription follow =
      snapshots.on_change([&](const gateway::Snapshot& snapshot) { apply(snapshot, supervisor, audit); });
  const Subscription on_refusal =
      supervisor.refusals.add([&](const std::string& server, const std::string& destination) {
        spawn(record_refusal(audit, server, destination));
      });
  http.start([&](http::Exchange& exchange) { return endpoint.handle(exchange); },
             [&] { return snapshots.current()->settings.max_headers; });
  log::info("hub.started", {{"version", version}, {"endpoint", hub.url}, {"auth", options.no_auth ? "off" : "on"}});
  options.on_ready(hub.url);

  while (!stop.stop_requested()) co_await sleep_for(24h, stop.get_token());

  // The listeners outlive the calls, so that replies still go out and cancellations still come in.
  log::info("hub.stopping");
  co_await gateway.drain(Clock::now() + snapshots.current()->settings.drain_timeout);
  co_await supervisor.shut_down();
  co_await endpoint.stop();
  co_await http.stop(Clock::now() + 2s);
  co_await (*admin)->stop();
  co_await registries.stop();
  co_await gateway.stop();
  co_await audit.stop();
  log::info("hub.stopped");
  co_return Result<>();
}

}  // namespace

Task<Result<>> run_hub(Home home, HubOptions options, std::stop_source stop) {
  auto store = store::open_rocksdb(home.store());
  if (!store) co_return fail(store.error());
  process::adopt_home(home.root());
  auto done = co_await identity::ensure_owner(**store);
  auto vault = done ? co_await identity::Vault::open(**store, home, options.vault) : fail(done.error());
  if (vault) {
    if (vault->key_file() != home.key_file()) process::forbid(vault->key_file());
    gateway::Snapshots snapshots(**store, *vault);
    done = co_await snapshots.start();
    if (done) done = co_await serve(home, options, stop, **store, *vault, snapshots);
    co_await snapshots.stop();
  } else {
    done = fail(vault.error());
  }
  co_await (*store)->close();
  co_return done;
}

}  // namespace mcphub
