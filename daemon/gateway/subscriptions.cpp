#include "daemon/gateway/subscriptions.h"

#include <fmt/format.h>
#include "common/mcp/json_edit.h"
#include "daemon/gateway/cluster.h"
#include "daemon/gateway/delivery.h"
#include "daemon/gateway/masking.h"

namespace mcphub::gateway {
namespace {

constexpr Duration first_pause = 100ms;
constexpr Duration longest_pause = 5s;

bool may_follow(const View& view, const Server& server, std::string_view own_uri) {
  return View::decide(server, view.attempt({&server}, own_uri)).effect == policy::Decision::allow;
}

}  // namespace

struct Subscriptions::Watch {
  Call call;
  std::stop_source stop;
  std::optional<Verdict> first_answer;
  bool refused = false;
  Signal answered;
};

Task<Verdict> Subscriptions::subscribe(const Call& call) {
  const Server& server = *call.route.server;
  if (json::get_at(server.directory->capabilities, {"resources", "subscribe"}) != "true") {
    co_return protocol_error(mcp::code::invalid_params,
                             fmt::format("The server '{}' does not report updates of its resources", server.name()));
  }
  auto watch = std::make_shared<Watch>(call);
  watch->call.channel = {.notify_later = call.channel.notify_later};
  Subscription held(watch.get(), [stop = watch->stop](void*) mutable { stop.request_stop(); });
  ++running_;
  spawn(keep(watch));
  while (!watch->first_answer && co_await watch->answered.wait(never, call.channel.stop)) {
  }
  if (!watch->first_answer) co_return ended_by_hub(call, Outcome::cancelled, "The call was cancelled.");
  Verdict verdict = *watch->first_answer;
  if (!watch->refused) verdict.subscription = std::move(held);
  co_return verdict;
}

bool Subscriptions::refresh(Call& call) const {
  auto snapshot = snapshots_.current();
  const View view(*snapshot, call.caller, call.scope);
  const Server* server = view.server(call.route.server->name());
  if (server == nullptr || server->spec->record.id() != call.route.server->spec->record.id() ||
      !may_follow(view, *server, call.own_uri))
    return false;
  call.route = {server};
  call.decision.reset();
  call.snapshot = std::move(snapshot);
  return call.snapshot->accounts.still_admits(call.caller);
}

void Subscriptions::relay(Call& call, const std::string& own_uri) {
  if (!refresh(call) || !call.channel.notify_later || !may_follow(call.view(), *call.route.server, own_uri)) return;
  std::string uri = own_uri == call.own_uri ? call.shown_uri : own_uri;
  if (own_uri != call.own_uri && call.scope.empty())
    uri = claims_.publish(*call.route.server, own_uri).value_or(own_uri);
  json::Object params{{"uri", json::quote(uri)}};
  // The URI that the host gave is no news to it, and is how it knows what is meant.
  if (own_uri != call.own_uri) redactor_for(call.view(), *call.route.server).message(params);
  call.channel.notify_later({.method = "notifications/resources/updated", .body = std::move(params)});
}

Task<> Subscriptions::keep(std::shared_ptr<Watch> watch) {
  Call& call = watch->call;
  const std::stop_token stop = watch->stop.get_token();
  std::stop_callback on_shutdown(stopping_.get_token(), [&] { watch->stop.request_stop(); });
  auto answer_first = [&](Verdict verdict) {
    if (!watch->first_answer) watch->first_answer = std::move(verdict);
    watch->answered.notify();
  };
  Duration pause = first_pause;
  TimePoint accepted = never;
  const upstream::Follower follower{.uri = call.own_uri,
                                    .on_accepted =
                                        [&] {
                                          // It may have changed while nobody was listening.
                                          if (watch->first_answer) relay(call, call.own_uri);
                                          answer_first({Outcome::ok});
                                          accepted = Clock::now();
                                        },
                                    .on_updated = [&](const std::string& uri) { relay(call, uri); },
                                    .stop = stop};
  for (; !stop.stop_requested() && !watch->refused; pause = std::min(2 * pause, longest_pause)) {
    upstream::Answer answer =
        std::unexpected(upstream::Failure{{ErrorCode::not_found, "it is no longer offered"}, false});
    if (refresh(call))
      answer = co_await (call.cluster == nullptr ? follow_here(supervisor_, call, follower)
                                                 : call.cluster->follow(call, follower));
    watch->refused = !watch->first_answer && answer && answer->is_error();
    answer_first(verdict_of(call, std::move(answer)));
    // Being accepted proves nothing of a server that ends each subscription at once.
    if (std::exchange(accepted, never) < Clock::now() - longest_pause) pause = first_pause;
    if (!watch->refused) co_await sleep_for(pause, stop);
  }
  answer_first(ended_by_hub(call, Outcome::error, "The hub is shutting down."));
  --running_;
  ended_.notify();
}

Task<> Subscriptions::stop() {
  stopping_.request_stop();
  while (running_ > 0) co_await ended_.wait();
}

}  // namespace mcphub::gateway
