#include "daemon/console/json_api.h"

#include <fmt/format.h>
#include "common/base/text.h"
#include "daemon/admin/authorization.h"
#include "daemon/admin/invoke.h"
#include "daemon/console/json_form.h"
#include "daemon/console/sign_in.h"

namespace mcphub::console {
namespace {

using google::protobuf::Message;
using Rpc = std::pair<const google::protobuf::MethodDescriptor*, const admin::Methods::Method*>;

/// Above this a message goes to or from JSON on a worker.
constexpr size_t most_on_loop = 32U << 10U;

const Rpc* find_rpc(const std::string& path) {
  static const auto by_path = [] {
    std::map<std::string, Rpc> all;
    for (const Rpc& rpc : admin::api().all())
      all[fmt::format("{}{}/{}", api_path, rpc.first->service()->full_name(), rpc.first->name())] = rpc;
    return all;
  }();
  const auto found = by_path.find(path);
  return found == by_path.end() ? nullptr : &found->second;
}

/// Events if the exchange is a stream. Otherwise the one response is kept for the end.
class JsonResponses final : public admin::Responses {
 public:
  JsonResponses(http::Exchange& exchange, std::stop_token stop) : exchange_(exchange), stop_(std::move(stop)) {}

  void write(const Message& message) override {
    if (exchange_.is_streaming()) return exchange_.send_event(fmt::format(R"({{"result":{}}})", write_json(message)));
    only_.reset(message.New());
    only_->CopyFrom(message);
  }

  Task<> flushed() override {
    while (exchange_.is_congested() && !stop_.stop_requested()) co_await sleep_for(10ms, stop_);
  }

  size_t backlog() const override { return exchange_.is_congested() ? SIZE_MAX : 0; }

  Task<> finish(Result<> done) {
    if (exchange_.is_streaming()) co_return exchange_.send_event(done ? R"({"done":true})" : write_error(done.error()));
    if (!done) co_return respond_error(exchange_, done.error());
    auto convert = [this] { return only_ ? write_json(*only_) : "{}"; };
    std::string body = only_ && only_->ByteSizeLong() > most_on_loop ? co_await offload(convert) : convert();
    respond_json(exchange_, std::move(body));
  }

 private:
  http::Exchange& exchange_;
  std::stop_token stop_;
  std::unique_ptr<Message> only_;
};

Task<> run_rpc(admin::Hub& hub, http::Exchange& exchange, Rpc rpc, identity::Caller caller, const Message& request,
               std::stop_token closing) {
  const std::stop_source stop;
  const std::stop_callback on_disconnect(exchange.disconnected(), [&] { stop.request_stop(); });
  const std::stop_callback on_closing(closing, [&] { stop.request_stop(); });
  JsonResponses responses(exchange, stop.get_token());
  admin::Context context{hub, caller, responses, stop.get_token()};
  const Subscription on_change = hub.snapshots.on_change([&](const gateway::Snapshot&) {
    if (exchange.is_streaming() && !hub.check_console()) post([stop] { stop.request_stop(); });
  });
  const Error shutting_down{ErrorCode::unavailable, "the hub is shutting down"};
  // A body can take as long to arrive as its sender likes.
  Result<> done = closing.stop_requested() ? fail(shutting_down) : context.refresh_caller();
  if (!done) co_return co_await responses.finish(done);

  if (rpc.first->server_streaming() && admin::authorize(rpc.first->full_name(), context.caller)) exchange.open_stream();
  done = co_await admin::invoke(std::move(context), *rpc.first, *rpc.second, request);
  if (done && exchange.is_streaming() && closing.stop_requested()) done = fail(shutting_down);
  if (done && exchange.is_streaming()) done = hub.check_console();
  // A page takes 401 for the end of its sign-in, and this one is a server's or a registry's.
  if (!done && done.error().code == ErrorCode::unauthenticated &&
      hub.snapshots.current()->accounts.still_admits(caller))
    done.error().code = ErrorCode::failed;
  co_await responses.finish(std::move(done));
}

}  // namespace

Task<> serve_rpc(admin::Hub& hub, http::Exchange& exchange, std::stop_token closing) {
  const Rpc* rpc = find_rpc(exchange.request().path);
  if (rpc == nullptr)
    co_return respond_error(
        exchange, {ErrorCode::not_found, fmt::format("there is no method at {}", excerpt(exchange.request().path))});
  if (exchange.request().method != "POST")
    co_return respond_error(exchange, {ErrorCode::invalid, "a method is called with POST"}, 405, {{"Allow", "POST"}});
  auto caller = co_await identify(hub, exchange);
  if (!caller) co_return respond_error(exchange, caller.error());

  // The methods hold payloads to max-message.
  auto body = co_await read_json_body(exchange, hub.snapshots.current()->settings.max_message + (1U << 20U));
  if (!body) co_return;
  const std::unique_ptr<Message> request(rpc->second->prototype->New());
  auto convert = [&] { return read_json(std::move(*body), *request); };
  const auto read = body->size() > most_on_loop ? co_await offload(convert) : convert();
  if (!read) co_return respond_error(exchange, read.error());
  co_await run_rpc(hub, exchange, *rpc, std::move(*caller), *request, std::move(closing));
}

}  // namespace mcphub::console
