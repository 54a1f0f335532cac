#include "common/base/text.h"
#include "daemon/upstream/http_transport.h"
#include "daemon/upstream/incoming.h"

namespace mcphub::upstream {
namespace {

/// All that the server says comes on one stream, whose first event names the URL to post to.
class SseTransport final : public HttpTransport {
 public:
  using HttpTransport::HttpTransport;

  Task<Result<>> open(Events given, TimePoint deadline, std::stop_token stop) override {
    events = std::move(given);
    auto response = co_await fetch({.url = remote.url, .headers = {{"Accept", "text/event-stream"}}}, stop, deadline);
    if (!response) co_return fail(response.error().error);
    if (!response->is_stream()) co_return fail(response->failure().error);
    while (!endpoint_ && !fault_) co_await read(*response->transfer, stop, deadline);
    if (fault_) co_return fail(*fault_);
    spawn(keep_reading(std::static_pointer_cast<SseTransport>(shared_from_this()), std::move(*response)));
    co_return Result<>();
  }

  Task<> close(bool /*gently*/) override {
    shut();
    co_return;
  }

 private:
  Task<std::optional<Failure>> carry(Post& post) override {
    auto response = co_await fetch_post(post, *endpoint_, {});
    if (!response) co_return response.error();
    if (!response->is_success()) co_return response->failure();
    co_await discard(*response, post.stop.get_token());
    co_return std::nullopt;
  }

  Task<> read(net::Transfer& stream, std::stop_token stop, TimePoint deadline) {
    auto part = co_await stream.read(std::move(stop), deadline);
    if (part && part->empty()) part = fail(ErrorCode::unavailable, "it ended its event stream");
    if (!part) fault_ = part.error();
    if (part) framer_.feed(*part, limits->max_message);
  }

  static Task<> keep_reading(std::shared_ptr<SseTransport> self, Response stream) {
    while (!self->fault_) co_await self->read(*stream.transfer, self->closing.get_token(), never);
    self->end(*self->fault_);
  }

  void take(const mcp::SseFramer::Event& event) {
    if (event.too_long) {
      fault_ = too_large(*limits);
    } else if (event.type == "message") {
      std::ignore = deliver(event.data, 0);
    } else if (event.type == "endpoint" && !endpoint_) {
      // The user's headers go with every post, so they must go nowhere else.
      auto url = net::resolve_url(remote.url, std::string(trim(event.data)));
      if (url && url->origin == remote.url.origin) {
        endpoint_ = std::move(*url);
      } else {
        fault_ = {ErrorCode::denied, "it wants its messages sent to another origin", url ? url->origin : ""};
      }
    }
  }

  std::optional<net::Url> endpoint_;
  std::optional<Error> fault_;
  mcp::SseFramer framer_{[this](const mcp::SseFramer::Event& event) { take(event); }};
};

}  // namespace

std::shared_ptr<Transport> make_sse_transport(Remote remote, std::shared_ptr<const Limits> limits) {
  return std::make_shared<SseTransport>(std::move(remote), std::move(limits));
}

}  // namespace mcphub::upstream
