#include "common/base/crypto.h"
#include "daemon/admin/method.h"
#include "mcphub/v1/gateway.pb.h"

namespace mcphub::admin {
namespace {

/// Lets the endpoint serve a `Relay` call as the HTTP request that it stands for.
class RelayExchange final : public http::Exchange {
 public:
  RelayExchange(Context& context, const v1::RelayRequest& relayed) : context_(context), body_(relayed.message()) {
    request_.method = body_.empty() ? "GET" : "POST";
    request_.headers = {{"content-type", "application/json"}};
    if (!relayed.session().empty()) request_.headers.emplace_back("mcp-session-id", relayed.session());
  }

  const http::Request& request() const override { return request_; }
  std::string peer() const override { return {}; }

  Task<std::expected<std::string, BodyError>> read_body(size_t limit) override {
    if (body_.size() > limit) co_return std::unexpected(BodyError::too_large);
    co_return std::string(body_);
  }

  void respond(int status, const http::Headers& headers, std::string body) override {
    if (streaming_) return;
    v1::RelayResponse response;
    response.set_status(status);
    response.set_message(std::move(body));
    for (const auto& [name, value] : headers) {
      if (name == "Mcp-Session-Id") response.set_session(value);
    }
    context_.responses.write(response);
  }

  void open_stream() override { streaming_ = true; }
  void stream_if_slow() override {}
  bool is_streaming() const override { return streaming_; }

  void send_event(std::string data) override {
    streaming_ = true;
    v1::RelayResponse response;
    response.set_message(std::move(data));
    context_.responses.write(response);
  }

  bool is_congested() const override { return context_.responses.backlog() > max_backlog; }
  std::stop_token disconnected() const override { return context_.stop; }

 private:
  static constexpr size_t max_backlog = 2048;

  Context& context_;
  std::string_view body_;
  http::Request request_;
  bool streaming_ = false;
};

/// Whether the message begins something, as answers, cancellations and retries with input do not.
bool begins_work(std::string_view text, const store::HubSettings& settings) {
  const auto message = mcp::read_message(text, mcp::Sender::server, settings.max_depth);
  return text.empty() || (message && message->kind == mcp::Message::request && !message->body.has("requestState"));
}

Task<Result<>> relay(Context& context, const v1::RelayRequest& request) {
  identity::Caller caller = context.caller;
  if (!request.project().empty() &&
      (!caller.credential.empty() || !request.project().starts_with('/') || request.project().contains('\0')))
    co_return fail(ErrorCode::denied, "a project is an absolute path, and only the hub's owner may name one");
  if (!request.host_token().empty()) {
    auto host = context.hub.snapshots.current()->accounts.authenticate("Bearer " + request.host_token());
    if (!host)
      co_return fail(ErrorCode::unauthenticated, host.error().message, "it is the one in MCPHUB_HOST_TOKEN",
                     "run mcphub connect again for this host");
    caller = std::move(*host);
  }
  caller.profile = request.profile();
  caller.tool_budget = request.tool_budget();
  caller.project = request.project();
  if (caller.credential.empty()) {
    caller.client = request.client().empty() ? "stdio" : request.client();
    if (auto named = identity::check_name("client", caller.client); !named) co_return named;
  }
  // The bridge takes this to the next hub.
  if (context.hub.gateway.is_draining() && begins_work(request.message(), context.hub.snapshots.current()->settings))
    co_return fail(ErrorCode::unavailable, "the hub is shutting down");
  context.responses.write(v1::RelayResponse());
  co_await context.responses.flushed();

  const std::string bridge =
      "bridge" + hex(sha256(caller.user + "/" + caller.client + "/" + request.bridge())).substr(0, 24);
  RelayExchange exchange(context, request);
  co_await context.hub.endpoint.relay(exchange, std::move(caller), request.server(), bridge);
  co_return Result<>();
}

}  // namespace

void add_relay(Methods& methods) {
  methods.add(relay);
}

}  // namespace mcphub::admin
