#include "daemon/cluster/visits.h"

#include <fmt/format.h>

namespace mcphub::cluster {
namespace {

/// Lets the endpoint serve a request that another node has got.
class ForwardedExchange final : public http::Exchange {
 public:
  ForwardedExchange(const wire::Visit& sent, Responder& responder)
      : request_{.method = sent.method(), .headers = decode_pairs(sent.headers())},
        body_(sent.body()),
        responder_(responder) {}

  const http::Request& request() const override { return request_; }
  std::string peer() const override { return {}; }
  Task<std::expected<std::string, BodyError>> read_body(size_t /*limit*/) override { co_return std::string(body_); }

  void respond(int status, const http::Headers& headers, std::string body) override {
    wire::VisitEvent event;
    event.set_status(status);
    encode_pairs(headers, *event.mutable_headers());
    event.set_data(std::move(body));
    responder_.write(event);
  }
  void open_stream() override { tell(wire::VisitEvent::OPEN_STREAM); }
  void stream_if_slow() override { tell(wire::VisitEvent::STREAM_IF_SLOW); }
  bool is_streaming() const override { return is_streaming_; }
  void send_event(std::string data) override { tell(wire::VisitEvent::EVENT, std::move(data)); }
  bool is_congested() const override { return responder_.is_congested(); }
  std::stop_token disconnected() const override { return responder_.stop(); }

 private:
  void tell(wire::VisitEvent::Kind kind, std::string data = {}) {
    is_streaming_ = is_streaming_ || kind != wire::VisitEvent::STREAM_IF_SLOW;
    wire::VisitEvent event;
    event.set_kind(kind);
    event.set_data(std::move(data));
    responder_.write(event);
  }

  http::Request request_;
  std::string_view body_;
  Responder& responder_;
  bool is_streaming_ = false;
};

/// Empty unless the body is one request.
std::string request_id_in(std::string_view body, const gateway::Snapshots& snapshots) {
  const auto message = mcp::read_message(body, mcp::Sender::host, snapshots.current()->settings.max_depth);
  return message && message->kind == mcp::Message::request ? message->id : "";
}

}  // namespace

Visits::Visits(Parts& parts) : parts_(parts) {
  parts.hub.endpoint.forward = std::bind_front(&Visits::forward, this);
  parts.channel.serve<wire::Visit>(std::bind_front(&Visits::serve, this));
}

Task<bool> Visits::forward(endpoint::Visit& visit, const std::string& body) {
  const std::string id(visit.header("mcp-session-id").value_or(""));
  const std::string key = store::key::sessions + endpoint::Sessions::key_of(id);
  const store::Entry* entry = parts_.hub.store.shared().mirror().find(key);
  std::string node = entry == nullptr ? endpoint::Sessions::first_node_of(id)
                                      : store::decode<store::v1::Session>(*entry).value_or(store::v1::Session()).node();
  const Membership& membership = parts_.membership;
  if (node == membership.id()) co_return false;

  wire::Visit request;
  encode_caller(visit.caller, *request.mutable_caller());
  request.set_scope(visit.scope);
  request.set_session(visit.session);
  request.set_is_bridged(visit.is_bridged);
  request.set_method(visit.exchange.request().method);
  Pairs headers = visit.exchange.request().headers;
  std::erase_if(headers, [](const auto& header) { return header.first == "authorization"; });
  encode_pairs(headers, *request.mutable_headers());
  request.set_body(body);
  request.set_configuration_version(parts_.hub.store.shared().mirror().configuration_version());

  // The second is the node that all choose to take over.
  for (int tries = 0; tries < 2 && node != membership.id(); ++tries, node = membership.choose(key, node)) {
    // A stream may stay for days, and should not keep an old configuration in memory.
    visit.snapshot.reset();
    const auto done = co_await relay(node, request, visit.exchange);
    visit.snapshot = parts_.hub.snapshots.current();
    if (done || visit.exchange.disconnected().stop_requested()) co_return true;
    if (!done.error().sent) continue;
    const std::string request_id = request_id_in(body, parts_.hub.snapshots);
    if (request_id.empty() && visit.exchange.is_streaming()) co_return true;
    const auto error =
        mcp::error_body(mcp::code::internal_error,
                        fmt::format("No result, since {}. The outcome is unknown.", done.error().error.message),
                        json::Object{{mcp::meta::outcome, R"("unknown")"}}.text());
    visit.reply(mcp::write_message(mcp::Message::error, request_id, {}, error), request_id.empty() ? 502 : 200);
    co_return true;
  }
  co_return false;
}

Task<Outcome<>> Visits::relay(std::string node, const wire::Visit& request, http::Exchange& exchange) {
  const std::stop_source stop;
  const std::stop_callback on_disconnect(exchange.disconnected(), [&] { stop.request_stop(); });
  const std::stop_callback on_closing(parts_.background.stopping(), [&] { stop.request_stop(); });
  // It counts for the drain of a shutdown, as a stream does not.
  const Subscription in_flight = request.method() == "GET" ? nullptr : parts_.hub.gateway.hold({});
  const auto stream = parts_.channel.open(node, request);
  for (wire::VisitEvent event;;) {
    while (exchange.is_congested() && !stop.stop_requested()) co_await sleep_for(20ms, stop.get_token());
    const auto more = co_await stream->next(event, stop.get_token());
    if (!more) co_return std::unexpected(more.error());
    if (!*more) co_return Outcome<>();
    if (event.kind() == wire::VisitEvent::STREAM_IF_SLOW) {
      exchange.stream_if_slow();
    } else if (event.kind() == wire::VisitEvent::OPEN_STREAM) {
      exchange.open_stream();
    } else if (event.kind() == wire::VisitEvent::EVENT || exchange.is_streaming()) {
      if (!event.data().empty()) exchange.send_event(std::move(*event.mutable_data()));
    } else {
      exchange.respond(event.status(), decode_pairs(event.headers()), std::move(*event.mutable_data()));
    }
  }
}

Task<Result<>> Visits::serve(const wire::Visit& sent, Responder& responder) {
  Hub& hub = parts_.hub;
  // Answers and cancellations still come in. What is new makes another node take the session over.
  if (hub.gateway.is_draining() && (sent.body().empty() || !request_id_in(sent.body(), hub.snapshots).empty()))
    co_return fail(ErrorCode::unavailable, "the node is shutting down");
  if (auto fresh = hub.gateway.check_fresh(); !fresh) co_return fresh;
  if (!co_await hub.store.shared().mirror().has_soon(sent.configuration_version()))
    co_return fail(ErrorCode::unavailable, "the node's configuration is out of date");

  ForwardedExchange exchange(sent, responder);
  endpoint::Visit visit{exchange,     hub.snapshots.current(), decode_caller(sent.caller()),
                        sent.scope(), sent.session(),          sent.is_bridged(),
                        true};
  co_await hub.endpoint.serve_mcp(visit);
  co_return Result<>();
}

}  // namespace mcphub::cluster
