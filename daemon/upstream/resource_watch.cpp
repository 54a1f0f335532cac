#include "daemon/upstream/resource_watch.h"

#include "common/base/listeners.h"
#include "common/mcp/uris.h"

namespace mcphub::upstream {

Task<Answer> ResourceWatch::follow(const Follower& follower, Duration timeout) {
  return revision_ == mcp::modern ? listen(follower, timeout) : subscribe(follower, timeout);
}

Task<Answer> ResourceWatch::listen(const Follower& follower, Duration timeout) {
  const json::Object filter{{"resourceSubscriptions", json::array({json::quote(follower.uri)})}};
  auto pending =
      rpc_.begin({.method = "subscriptions/listen", .params = {{"notifications", filter.text()}}}, revision_);
  Finally withdraw([&] { rpc_.cancel(*pending, {ErrorCode::cancelled, "the host unsubscribed"}); });
  std::optional<bool> granted;
  pending->on_notification = [&](const mcp::Message& message) {
    if (message.method == "notifications/resources/updated") follower.on_updated(message.body.string("uri"));
    if (message.method != "notifications/subscriptions/acknowledged") return;
    granted = !json::elements(json::get(message.body.get("notifications"), "resourceSubscriptions")).empty();
    pending->changed.notify();
  };
  co_await rpc_.wait(*pending, {timeout, timeout}, follower.stop, [&] { return granted.has_value(); });
  if (!granted) co_return *pending->answer;
  if (!*granted) co_return mcp::Reply::error(mcp::code::invalid_params, "The server does not report its updates");
  follower.on_accepted();
  while (!pending->answer && co_await pending->changed.wait(never, follower.stop)) {
  }
  co_return mcp::Reply();
}

Task<Answer> ResourceWatch::subscribe(const Follower& follower, Duration timeout) {
  const json::Object params{{"uri", json::quote(follower.uri)}};
  const auto place = subscribers_.insert(subscribers_.end(), &follower);
  Answer answer = co_await rpc_.finish(rpc_.begin({.method = "resources/subscribe", .params = params}, revision_),
                                       {timeout, timeout}, follower.stop);
  const bool accepted = answer && answer->kind == mcp::Reply::complete;
  if (accepted) follower.on_accepted();
  while (accepted && !rpc_.closed() && co_await closed_.wait(never, follower.stop)) {
  }
  subscribers_.erase(place);

  // The server knows one client, so it holds one subscription for all who want this resource.
  if (accepted && std::ranges::count(subscribers_, follower.uri, &Follower::uri) == 0) {
    std::ignore = co_await rpc_.finish(rpc_.begin({.method = "resources/unsubscribe", .params = params}, revision_),
                                       {timeout, timeout});
  }
  co_return answer;
}

void ResourceWatch::updated(const std::string& uri) const {
  for (const Follower* follower : subscribers_) {
    if (mcp::concerns(follower->uri, uri)) follower->on_updated(uri);
  }
}

}  // namespace mcphub::upstream
