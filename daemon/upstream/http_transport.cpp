#include "daemon/upstream/http_transport.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "common/base/key_formats.h"
#include "common/base/text.h"
#include "daemon/upstream/incoming.h"

namespace mcphub::upstream {
namespace {

constexpr int max_redirects = 3;
constexpr size_t max_other_posts = 1024;
/// For a notification or a response to be accepted.
constexpr Duration acceptance_limit = 30s;

}  // namespace

bool HttpTransport::Response::is_stream() const {
  return is_success() && to_lower(transfer->header("content-type")).starts_with("text/event-stream");
}

Failure HttpTransport::Response::failure() const {
  const std::string what = fmt::format("it answered with HTTP {}", status);
  if (status == 401 || status == 403) {
    return {{ErrorCode::unauthenticated,
             fmt::format("it {} (HTTP {})", with_credential ? "rejected the token" : "needs a token", status),
             {},
             with_credential ? "check that the token is whole, has not expired and has the rights"
                             : "give it one with --header 'Authorization: Bearer TOKEN'"},
            false};
  }
  // Any other may come from a proxy that has passed the request on.
  constexpr std::array refusals{400, 402, 404, 405, 406, 407, 410, 411, 413, 414, 415, 421, 426, 429, 431};
  if (std::ranges::count(refusals, status) == 0) return {{ErrorCode::unavailable, what}, true};
  if (status == 429) return {{ErrorCode::failed, what + ", too many requests", {}, "try again later"}, false};
  return {{ErrorCode::failed, what, {}, "check that the URL is that of its MCP endpoint"}, false};
}

Result<> HttpTransport::send(Outgoing message) {
  if (closing.stop_requested()) return fail(ErrorCode::unavailable, "it is not connected");
  if (message.id == 0 && other_posts_ >= max_other_posts) return fail(ErrorCode::unavailable, "it accepts no messages");
  initializing_ = initializing_ || message.method == "notifications/initialized";
  auto post = std::make_shared<Post>(std::move(message));
  if (post->message.id == 0) {
    ++other_posts_;
  } else {
    requests_.emplace(post->message.id, post);
  }
  spawn(run(shared_from_this(), post));
  return {};
}

Task<> HttpTransport::run(std::shared_ptr<HttpTransport> self, std::shared_ptr<Post> post) {
  const RequestId id = post->message.id;
  const std::stop_token stop = post->stop.get_token();
  std::stop_callback on_close(self->closing.get_token(), [&] { post->stop.request_stop(); });
  while (id != 0 && self->initializing_ && co_await self->initialized_.wait(never, stop)) {
  }
  std::optional<Failure> failure;
  if (!stop.stop_requested()) failure = co_await self->carry(*post);

  if (post->message.method == "notifications/initialized") {
    self->initializing_ = false;
    self->initialized_.notify();
  }
  if (id == 0) --self->other_posts_;
  self->requests_.erase(id);
  if (!failure || stop.stop_requested()) co_return;
  id == 0 ? self->events.on_log("hub", "a message was not accepted: " + failure->error.text())
          : self->events.on_failure(id, std::move(*failure));
}

Transport::Withdrawal HttpTransport::withdraw(RequestId id) {
  auto entry = requests_.extract(id);
  if (entry.empty()) return Withdrawal::needs_notice;
  Post& post = *entry.mapped();
  post.stop.request_stop();
  if (!post.sent) return Withdrawal::unsent;
  return post.message.revision == mcp::modern ? Withdrawal::cancelled : Withdrawal::needs_notice;
}

Task<HttpTransport::Attempt> HttpTransport::fetch(net::Request request, std::stop_token stop,
                                                  TimePoint deadline) const {
  constexpr size_t least_masked = 12;
  constexpr size_t most_remembered = 4;
  if (!remote.bearer) co_return co_await fetch_as_is(std::move(request), std::move(stop), deadline);
  for (bool is_second = false;; is_second = true) {
    const auto token = co_await remote.bearer->token(stop);
    if (!token) co_return std::unexpected(Failure{token.error(), false});
    if (token->size() >= least_masked && std::ranges::count(tokens_, *token) == 0) tokens_.push_back(*token);
    if (tokens_.size() > most_remembered) tokens_.pop_front();

    net::Request authorized = request;
    if (!token->empty()) authorized.headers.emplace_back("Authorization", "Bearer " + *token);
    auto response = co_await fetch_as_is(std::move(authorized), stop, deadline);
    if (!response || (response->status != 401 && response->status != 403) || request.method == "DELETE")
      co_return response;
    response->with_credential = response->with_credential || !token->empty();
    const auto again = co_await remote.bearer->refused(
        {response->status, response->transfer->header("www-authenticate"), *token, is_second}, stop);
    if (!again) co_return std::unexpected(Failure{again.error(), false});
    if (!*again || is_second) co_return response;
  }
}

Task<HttpTransport::Attempt> HttpTransport::fetch_as_is(net::Request request, std::stop_token stop,
                                                        TimePoint deadline) const {
  request.headers.insert(request.headers.end(), remote.headers.begin(), remote.headers.end());
  request.path = remote.path;
  for (int redirects = 0;; ++redirects) {
    auto transfer = std::make_unique<net::Transfer>(request);
    const auto status = co_await transfer->status(stop, deadline);
    if (!status) co_return std::unexpected(Failure{status.error(), transfer->was_sent()});
    if (*status < 300 || *status >= 400) co_return Response{std::move(transfer), *status, !remote.headers.empty()};

    auto target = net::resolve_url(request.url, transfer->header("location"));
    const bool keeps_method = *status == 307 || *status == 308;
    if (transfer->header("location").empty()) target = fail(ErrorCode::invalid, "it names no location");
    if (!target || target->origin != remote.url.origin || !keeps_method || redirects == max_redirects) {
      co_return std::unexpected(
          Failure{{ErrorCode::failed, fmt::format("it redirects with HTTP {}, which the hub does not follow", *status),
                   target ? "the redirect leads to " + target->origin : "",
                   "if you trust where it leads, add the server with that URL"},
                  !keeps_method});
    }
    request.url = std::move(*target);
  }
}

Task<HttpTransport::Attempt> HttpTransport::fetch_post(Post& post, net::Url url, net::Headers headers) const {
  headers.emplace_back("Content-Type", "application/json");
  if (const auto& trace = post.message.trace) {
    headers.emplace_back(mcp::TraceContext::parent_key, trace->parent());
    if (!trace->state.empty()) headers.emplace_back(mcp::TraceContext::state_key, trace->state);
  }
  post.sent = true;
  co_return co_await fetch({.method = "POST",
                            .url = std::move(url),
                            .headers = std::move(headers),
                            .body = std::make_shared<const std::string>(std::move(post.message.text)),
                            .repeatable = post.message.method != "tools/call"},
                           post.stop.get_token(), post.message.id == 0 ? Clock::now() + acceptance_limit : never);
}

Task<> HttpTransport::discard(Response& response, std::stop_token stop) {
  constexpr size_t worth_reading = 64U << 10U;
  std::ignore = co_await response.transfer->read_all(worth_reading, std::move(stop), Clock::now() + 1s);
  response.transfer.reset();
}

Result<mcp::Message::Kind> HttpTransport::deliver(std::string_view text, RequestId origin) {
  if (closing.stop_requested()) return fail(ErrorCode::unavailable, "it is not connected");
  std::string masked;
  for (const std::string& token : tokens_) {
    if (!text.contains(token)) continue;
    std::string next;
    for (size_t at = 0; (at = text.find(token)) != std::string_view::npos; text.remove_prefix(at + token.size()))
      next.append(text.substr(0, at)).append(mask);
    text = masked = std::move(next.append(text));
  }
  auto message = read_from_server(trim(text), *limits);
  if (!message) {
    if (auto id = mcp::salvage_response_id(text)) events.on_failure(*id, {message.error()});
    events.on_log("hub", message.error().message);
    return fail(message.error());
  }
  const mcp::Message::Kind kind = message->kind;
  events.on_message(std::move(*message), origin);
  return kind;
}

void HttpTransport::end(const Error& why) {
  if (closing.stop_requested()) return;
  shut();
  for (const auto& [id, post] : std::exchange(requests_, {})) {
    if (!post->sent) events.on_failure(id, {why, false});
  }
  events.on_closed(why);
}

}  // namespace mcphub::upstream
