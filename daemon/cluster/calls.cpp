#include "daemon/cluster/calls.h"

#include <fmt/format.h>

#include "common/base/units.h"
#include "daemon/cluster/call_form.h"
#include "daemon/gateway/delivery.h"

namespace mcphub::cluster {

Result<> Calls::check_fresh() const {
  const gateway::Snapshots& snapshots = parts_.hub.snapshots;
  const Duration limit = snapshots.current()->settings.stale_limit;
  if (parts_.membership.is_displaced()) return fail(ErrorCode::unavailable, "another node runs with this one's id");
  if (const auto& fault = snapshots.fault(); fault && Clock::now() >= fault->since + limit)
    return fail(ErrorCode::unavailable, fault->error.message, fault->error.cause);
  if (parts_.hub.store.shared().mirror().age() < limit) return {};
  return fail(ErrorCode::unavailable,
              fmt::format("this node has not heard from etcd for over {} (stale-limit)", format_duration(limit)));
}

Task<Result<std::string>> Calls::locate(const gateway::Call& call, std::stop_token stop) {
  const supervisor::ServerSpec& spec = *call.route.server->spec;
  if (spec.has_home()) co_return co_await parts_.homes.await(spec, gateway::instance_key(call).user, std::move(stop));
  const bool continues = (call.resumed || call.task_session) && parts_.membership.is_live(call.node);
  co_return continues ? call.node : node();
}

Task<gateway::Verdict> Calls::send(gateway::Call& call) {
  auto place = co_await locate(call, call.channel.stop);
  if (!place) co_return gateway::verdict_of(call, std::unexpected(upstream::Failure{place.error(), false}));
  if (*place != node()) {
    auto verdict = co_await forward(*place, call);
    if (!call.task_session) call.node = *place;
    if (verdict) co_return std::move(*verdict);
    if (verdict.error().sent || call.route.server->spec->has_home())
      co_return gateway::verdict_of(call, std::unexpected(verdict.error()));
  }
  if (!call.task_session) call.node = node();
  co_return co_await gateway::send_here(parts_.hub.supervisor, parts_.hub.snapshots, call);
}

Task<Outcome<gateway::Verdict>> Calls::forward(std::string node, gateway::Call& call) {
  const auto stream = parts_.channel.open(node, encode_call(call, wire::Call::SEND));
  std::optional<gateway::Verdict> verdict;
  for (wire::CallEvent event;;) {
    const auto more = co_await stream->next(event, call.channel.stop);
    if (verdict) co_return std::move(*verdict);
    if (!more) co_return std::unexpected(more.error());
    if (!*more) co_return std::unexpected(upstream::Failure{{ErrorCode::failed, "its node gave no answer"}});
    if (event.has_notification() && call.channel.notify)
      call.channel.notify({.method = event.notification().name(), .body = json::Object(event.notification().value())});
    if (!event.has_verdict()) continue;
    verdict = decode_verdict(event.verdict());
    call.course.root_keys.assign(event.verdict().root_keys().begin(), event.verdict().root_keys().end());
    if (event.verdict().is_open())
      verdict->reply.open_call = stand_in_for_open_call(node, verdict->reply.body.string("requestState"));
  }
}

/// It waits for news at the other node for as long as any copy of the result is kept.
mcp::OpenCall Calls::stand_in_for_open_call(const std::string& node, const std::string& state) {
  const std::stop_source news;
  const std::stop_source done;
  wire::OpenCall request;
  request.set_state(state);
  parts_.background.spawn(ask_about_open_call(node, request, news, done));
  request.set_abandon(true);
  return {news.get_token(),
          [this, node, request, kept = Subscription(nullptr, [done](void*) { done.request_stop(); })] {
            parts_.background.spawn(ask_about_open_call(node, request, {}, {}));
          }};
}

Task<> Calls::ask_about_open_call(std::string node, wire::OpenCall request, std::stop_source news,
                                  std::stop_source done) {
  const std::stop_callback on_stop(parts_.background.stopping(), [&] { done.request_stop(); });
  wire::Nothing nothing;
  if (!done.stop_requested())
    std::ignore = co_await parts_.channel.ask(std::move(node), request, nothing, done.get_token());
  // The loss of the node is news too.
  news.request_stop();
}

Task<upstream::Answer> Calls::follow(const gateway::Call& call, const upstream::Follower& follower) {
  const auto place = co_await locate(call, follower.stop);
  if (!place) co_return std::unexpected(upstream::Failure{place.error(), false});
  if (*place == node()) co_return co_await gateway::follow_here(parts_.hub.supervisor, call, follower);
  const auto stream = parts_.channel.open(*place, encode_call(call, wire::Call::FOLLOW));
  for (wire::CallEvent event;;) {
    const auto more = co_await stream->next(event, follower.stop);
    if (!more) co_return std::unexpected(more.error());
    if (!*more) co_return mcp::Reply();
    if (event.has_verdict()) co_return decode_verdict(event.verdict()).reply;
    event.has_updated() ? follower.on_updated(event.updated()) : follower.on_accepted();
  }
}

Task<gateway::Verdict> Calls::read_more(std::string node, const gateway::Call& call) {
  if (!parts_.membership.members().contains(node)) co_return parts_.hub.gateway.long_texts().read_more(call);
  wire::CallEvent event;
  const auto done =
      co_await parts_.channel.ask(std::move(node), encode_call(call, wire::Call::READ_MORE), event, call.channel.stop);
  co_return done ? decode_verdict(event.verdict())
                 : gateway::refusal(call, done.error().error.message + ". Call the text's tool again.");
}

Task<bool> Calls::runs_on(std::string node, std::string id) {
  wire::AwaitRun request;
  request.set_id(std::move(id));
  wire::Nothing nothing;
  co_return node != this->node() && co_await parts_.channel.open(node, request)->next(nothing, {}) == true;
}

Task<> Calls::await_run(std::string node, std::string id, std::stop_token stop) {
  wire::AwaitRun request;
  request.set_id(std::move(id));
  wire::Nothing nothing;
  if (node != this->node())
    std::ignore = co_await parts_.channel.ask(std::move(node), request, nothing, std::move(stop));
}

}  // namespace mcphub::cluster
