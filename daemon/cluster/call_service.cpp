#include "daemon/cluster/call_service.h"

#include "daemon/cluster/call_form.h"
#include "daemon/gateway/delivery.h"
#include "daemon/gateway/masking.h"

namespace mcphub::cluster {

CallService::CallService(Parts& parts) : hub_(parts.hub) {
  parts.channel.serve<wire::Call>(std::bind_front(&CallService::serve, this));
  parts.channel.serve<wire::OpenCall>(std::bind_front(&CallService::serve_open_call, this));
  parts.channel.serve<wire::AwaitRun>(std::bind_front(&CallService::await_run, this));
}

Task<Result<>> CallService::serve(const wire::Call& sent, Responder& responder) {
  auto call = co_await decode_call(sent, hub_.snapshots, responder.stop());
  if (!call) co_return fail(call.error());
  if (sent.purpose() == wire::Call::READ_MORE) {
    responder.write(encode_verdict(hub_.gateway.long_texts().read_more(*call), *call));
    co_return Result<>();
  }
  if (hub_.gateway.is_draining() && !call->resumed) co_return fail(ErrorCode::unavailable, "its node is shutting down");
  if (sent.purpose() == wire::Call::FOLLOW) co_return co_await follow(*call, responder);

  co_await send(*call, responder);
  co_return Result<>();
}

Task<> CallService::send(gateway::Call& call, Responder& responder) {
  const Subscription in_flight = hub_.gateway.hold(call.caller);
  call.channel.notify = [&](mcp::Message message) {
    if (responder.is_congested()) return;
    gateway::secrets_redactor(call).message(message.body);
    wire::CallEvent event;
    event.mutable_notification()->set_name(message.method);
    event.mutable_notification()->set_value(message.body.text());
    responder.write(event);
  };
  if (call.resumed) parked_.erase(call.request.params.string("requestState"));
  gateway::Verdict verdict = co_await gateway::send_here(hub_.supervisor, hub_.snapshots, call);
  // The instance may have been started with other secrets than the sender knows of.
  co_await gateway::mask_body(gateway::secrets_redactor(call), verdict.reply.body);
  if (verdict.reply.open_call) {
    parked_[verdict.reply.body.string("requestState")] = {
        *verdict.reply.open_call, Clock::now() + call.route.server->spec->settings.input_timeout};
    if (parked_.size() >= sweep_at_) {
      std::erase_if(parked_, [](const auto& entry) { return entry.second.expires <= Clock::now(); });
      sweep_at_ = std::max<size_t>(64, 2 * parked_.size());
    }
  }
  responder.write(encode_verdict(verdict, call));
}

Task<Result<>> CallService::follow(gateway::Call& call, Responder& responder) {
  wire::CallEvent event;
  const upstream::Follower follower{.uri = call.own_uri,
                                    .on_accepted =
                                        [&] {
                                          event.set_accepted(true);
                                          responder.write(event);
                                        },
                                    .on_updated =
                                        [&](const std::string& uri) {
                                          event.set_updated(uri);
                                          if (!responder.is_congested()) responder.write(event);
                                        },
                                    .stop = responder.stop()};
  auto answer = co_await gateway::follow_here(hub_.supervisor, call, follower);
  if (!answer) co_return fail(answer.error().error);
  co_await gateway::mask_body(gateway::secrets_redactor(call), answer->body);
  responder.write(encode_verdict({gateway::Outcome::ok, std::move(*answer)}, call));
  co_return Result<>();
}

Task<Result<>> CallService::serve_open_call(const wire::OpenCall& request, Responder& responder) {
  const auto found = parked_.find(request.state());
  if (found == parked_.end()) co_return Result<>();
  const Parked parked = found->second;
  if (request.abandon()) {
    parked_.erase(found);
    parked.call.abandon();
    co_return Result<>();
  }
  Signal woken;
  const std::stop_callback on_news(parked.call.news, [&] { woken.notify(); });
  if (!parked.call.news.stop_requested()) co_await woken.wait(parked.expires, responder.stop());
  co_return Result<>();
}

Task<Result<>> CallService::await_run(const wire::AwaitRun& request, Responder& responder) {
  policy::OnceRecords& records = hub_.gateway.once_records();
  if (records.is_running(request.id())) responder.write(wire::Nothing());
  while (records.is_running(request.id()) && co_await records.freed.wait(never, responder.stop())) {
  }
  co_await records.await_late_update(request.id(), responder.stop());
  co_return Result<>();
}

}  // namespace mcphub::cluster
