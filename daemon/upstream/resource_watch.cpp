#include "daemon/upstream/resource_watch.h"

#include <algorithm>
#include "common/base/listeners.h"
#include "common/mcp/uris.h"

namespace mcphub::upstream {

Task<Answer> ResourceWatch::follow(const Follower& follower, Duration timeout) {
  return revision_ == mcp::modern ? listen(follower, timeout) : subscribe(follower, timeout);
}

std::shared_ptr<ResourceWatch::Stream> ResourceWatch::stream_for(const std::string& uri) {
  std::shared_ptr<Stream>& stream = streams_[uri];
  if (stream && !stream->pending->answer) return stream;
  const json::Object filter{{"resourceSubscriptions", json::array({json::quote(uri)})}};
  stream = std::make_shared<Stream>(
      rpc_.begin({.method = "subscriptions/listen", .params = {{"notifications", filter.text()}}}, revision_));
  stream->pending->on_notification = [&shared = *stream](const mcp::Message& message) {
    for (const Follower* follower : shared.followers) {
      if (message.method == "notifications/resources/updated") follower->on_updated(message.body.string("uri"));
    }
    if (message.method != "notifications/subscriptions/acknowledged") return;
    shared.granted = !json::elements(json::get(message.body.get("notifications"), "resourceSubscriptions")).empty();
    shared.pending->changed.notify();
  };
  return stream;
}

Task<Answer> ResourceWatch::listen(const Follower& follower, Duration timeout) {
  if (streams_.size() >= max_streams && !streams_.contains(follower.uri))
    co_return mcp::Reply::error(mcp::code::internal_error, "Too many of the server's resources are subscribed to");
  const auto stream = stream_for(follower.uri);
  Pending& pending = *stream->pending;
  Finally leave([&, place = stream->followers.insert(stream->followers.end(), &follower)] {
    stream->followers.erase(place);
    if (!stream->followers.empty()) return;
    rpc_.cancel(pending, {ErrorCode::cancelled, "the host unsubscribed"});
    if (auto entry = streams_.find(follower.uri); entry != streams_.end() && entry->second == stream)
      streams_.erase(entry);
  });
  while (!stream->granted && !pending.answer &&
         co_await pending.changed.wait(pending.started + timeout, follower.stop)) {
  }
  if (!stream->granted)
    co_return pending.answer.value_or(
        std::unexpected(Failure{{ErrorCode::failed, "it did not acknowledge the subscription"}}));
  if (!*stream->granted)
    co_return mcp::Reply::error(mcp::code::invalid_params, "The server does not report its updates");
  follower.on_accepted();
  while (!pending.answer && co_await pending.changed.wait(never, follower.stop)) {
  }
  co_return mcp::Reply();
}

Task<Answer> ResourceWatch::subscribe(const Follower& follower, Duration timeout) {
  // Over HTTP this could overtake the end of the last subscription, and be undone by it.
  while (unsubscribing_.contains(follower.uri)) co_await unsubscribed_.wait();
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
    unsubscribing_.insert(follower.uri);
    std::ignore = co_await rpc_.finish(rpc_.begin({.method = "resources/unsubscribe", .params = params}, revision_),
                                       {timeout, timeout});
    unsubscribing_.erase(follower.uri);
    unsubscribed_.notify();
  }
  co_return answer;
}

void ResourceWatch::updated(const std::string& uri) const {
  for (const Follower* follower : subscribers_) {
    if (mcp::concerns(follower->uri, uri)) follower->on_updated(uri);
  }
}

}  // namespace mcphub::upstream
