#include "daemon/listener.h"

#include "common/base/start_hints.h"
#include "daemon/state.h"
#include "daemon/store/records.h"

namespace mcphub {
namespace {

/// The stored settings with those of this start, if the hub may listen so.
Result<store::HubSettings> settings_for(const store::v1::Hub& hub, const HubOptions& options) {
  auto settings = settings_at_start(hub, options.settings);
  if (!settings) return settings;
  if (auto safe = store::check_exposure(*settings); !safe) return fail(safe.error());
  if (options.no_auth && (!store::parse_listen_address(settings->listen)->is_loopback() ||
                          settings->tls_proxy == store::HubSettings::Proxy::on || !settings->public_url.empty()))
    return fail(ErrorCode::invalid, "--no-auth is only for a hub that no other machine can reach",
                "it listens beyond loopback, or has tls-proxy or public-url set");
  return settings;
}

}  // namespace

Task<Result<>> remember_settings(store::Store& store, gateway::Snapshots& snapshots,
                                 std::map<std::string, std::string> values) {
  auto done = co_await store::update<store::v1::Hub>(store, store::key::hub, {}, [&](store::v1::Hub& hub) {
    for (const auto& [key, value] : values) {
      hub.mutable_settings()->erase(key);
      if (!value.empty()) (*hub.mutable_settings())[key] = value;
    }
    return Result<>();
  });
  co_await snapshots.settled();
  co_return done;
}

Task<Result<Listener>> open_listener(const HubOptions& options, store::Store& store, gateway::Snapshots& snapshots,
                                     http::Certificates& certificates) {
  const auto settings = settings_for(snapshots.current()->hub, options);
  if (!settings) co_return fail(settings.error());
  if (auto usable =
          settings->tls_cert.empty() ? nullptr : http::Certificate::load(settings->tls_cert, settings->tls_key);
      !usable)
    co_return fail(ErrorCode::failed, usable.error().message, usable.error().cause,
                   "name other files with " + how_to_start("--set tls-cert=FILE --set tls-key=FILE"));
  store::ListenAddress address = *store::parse_listen_address(settings->listen);
  auto server = http::Server::listen(address.host, address.port, certificates);
  if (!server) co_return fail(server.error());
  address.port = (*server)->port();

  std::map<std::string, std::string> changes = options.settings;
  changes["listen"] = address.text();
  if (address.text() == snapshots.current()->settings.listen) changes.erase("listen");
  auto done = changes.empty() ? Result<>() : co_await remember_settings(store, snapshots, changes);
  if (done)
    done = co_await certificates.start([&snapshots] {
      return std::pair(snapshots.current()->settings.tls_cert, snapshots.current()->settings.tls_key);
    });
  if (!done) co_return fail(done.error());
  if (address.host == "0.0.0.0" || address.host == "::") address.host = "127.0.0.1";
  co_return Listener{std::move(*server), (certificates.current() ? "https://" : "http://") + address.text()};
}

}  // namespace mcphub
