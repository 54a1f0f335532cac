#include "daemon/cluster/node.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include "common/base/crypto.h"
#include "common/base/start_hints.h"

namespace mcphub::cluster {
namespace {

constexpr size_t max_peer_headers = 4096;

std::string machine_name() {
  utsname names{};
  uname(&names);
  return valid_utf8(names.nodename);
}

}  // namespace

Node::Node(const Hub& hub, const std::string& peer_key, bool is_unmigrated) : parts_(hub, peer_key) {
  parts_.is_unmigrated = is_unmigrated;
  hub.supervisor.set_placement(instances_);
  hub.gateway.once_records().runs_on = std::bind_front(&Calls::runs_on, &calls_);
  hub.gateway.set_cluster(calls_, sha256(peer_key + "request-state"));
  parts_.channel.serve<wire::CatchUp>(std::bind_front(&Node::serve_catch_up, this));
}

Task<Result<>> Node::start() {
  Hub& hub = parts_.hub;
  const store::HubSettings settings = hub.snapshots.current()->settings;
  store::ListenAddress address = settings.peer_listen.empty()
                                     ? store::ListenAddress{store::parse_listen_address(settings.listen)->host}
                                     : *store::parse_listen_address(settings.peer_listen);
  auto listener = http::Server::listen(address.host, address.port, no_tls_);
  if (!listener)
    co_return fail(listener.error().code, listener.error().message, listener.error().cause,
                   "choose another with " + how_to_start("--set peer-listen=ADDR"));
  listener_ = std::move(*listener);
  address.port = listener_->port();
  const bool is_wildcard = address.host == "0.0.0.0" || address.host == "::";
  const std::string announced = !settings.peer_address.empty() ? settings.peer_address
                                : is_wildcard                  ? fmt::format("{}:{}", machine_name(), address.port)
                                                               : address.text();
  if (is_wildcard) address.host = "127.0.0.1";
  parts_.channel.set_own_address(address.text());
  name_ = settings.node_name.empty() ? machine_name() : settings.node_name;

  if (auto joined = co_await parts_.membership.join(name_, announced, hub.home); !joined) co_return joined;
  if (auto bound = parts_.is_unmigrated ? Result<>() : co_await hub.store.stay_in_cluster(); !bound) co_return bound;
  parts_.homes.start([&hub] { hub.supervisor.follow_placement(); });
  co_await parts_.homes.settled();
  news_.start();
  packages_.start();
  for (const auto& [prefix, chore] :
       {std::pair(&store::key::claims, &claims_), {&store::key::publications, &publications_}}) {
    watches_.push_back(hub.store.watch(*prefix, [chore](const std::string&) { chore->poke(); }));
    chore->poke();
  }
  hub.snapshots.await_other_nodes = [this] { return await_others(); };
  co_return Result<>();
}

void Node::serve() {
  listener_->start([this](http::Exchange& exchange) { return parts_.channel.handle(exchange); },
                   [] { return max_peer_headers; });
}

Task<> Node::stop() {
  Hub& hub = parts_.hub;
  hub.snapshots.await_other_nodes = nullptr;
  co_await parts_.homes.stop();
  co_await parts_.membership.leave();
  co_await parts_.background.stop();
  if (listener_) co_await listener_->stop(Clock::now() + 200ms);
}

Task<> Node::await_others() {
  co_await parts_.homes.settled();
  co_await parts_.channel.ask_all<wire::Nothing>(parts_.membership.live_others(), wire::CatchUp(), 1s);
}

Task<Result<>> Node::serve_catch_up(const wire::CatchUp& /*request*/, Responder& /*responder*/) {
  co_await parts_.catch_up();
  for (Chore* chore : {&claims_, &publications_}) co_await chore->settled(Clock::now() + 1s);
  co_return Result<>();
}

}  // namespace mcphub::cluster
