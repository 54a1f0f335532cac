#include "common/base/listeners.h"
#include "common/base/text.h"
#include "common/mcp/headers.h"
#include "daemon/upstream/http_transport.h"
#include "daemon/upstream/incoming.h"

namespace mcphub::upstream {
namespace {

constexpr Duration default_retry = 1s;
constexpr Duration least_retry = 50ms;
constexpr Duration most_retry = 30s;
/// Attempts in a row that may fail before a response stream counts as lost.
constexpr int max_resumptions = 3;
/// Some servers send the head of the GET stream only with its first event.
constexpr Duration stream_patience = 500ms;
constexpr size_t max_error_body = 1U << 20U;

bool is_response(mcp::Message::Kind kind) {
  return kind == mcp::Message::result || kind == mcp::Message::error;
}

class StreamableTransport final : public HttpTransport {
 public:
  using HttpTransport::HttpTransport;

  Task<Result<>> open(Events given, TimePoint /*deadline*/, std::stop_token /*stop*/) override {
    events = std::move(given);
    co_return Result<>();
  }

  Task<> close(bool gently) override {
    shut();
    if (!gently || session_.empty() || session_lost_) co_return;
    auto ended = co_await fetch({.method = "DELETE", .url = remote.url, .headers = session_headers("application/json")},
                                {}, Clock::now() + 1s);
    session_.clear();
    if (ended) co_await discard(*ended, {});
  }

 private:
  std::shared_ptr<StreamableTransport> shared() {
    return std::static_pointer_cast<StreamableTransport>(shared_from_this());
  }

  net::Headers session_headers(std::string accept, const std::string& last_event = {}) const {
    net::Headers headers{{"Accept", std::move(accept)}};
    if (!session_.empty()) headers.emplace_back("Mcp-Session-Id", session_);
    if (revision_) headers.emplace_back("MCP-Protocol-Version", mcp::name_of(*revision_));
    if (!last_event.empty()) headers.emplace_back("Last-Event-ID", last_event);
    return headers;
  }

  net::Headers headers_for(const Outgoing& message) {
    const std::string accept = "application/json, text/event-stream";
    if (message.revision != mcp::modern) {
      if (message.method != "initialize") revision_ = message.revision;
      return session_headers(accept);
    }
    net::Headers headers{{"Accept", accept}, {"MCP-Protocol-Version", std::string(mcp::name_of(mcp::modern))}};
    if (!message.method.empty()) headers.emplace_back("Mcp-Method", message.method);
    for (const auto& [name, value] : message.mirrored) headers.emplace_back(name, mcp::encode_header_value(value));
    return headers;
  }

  Task<std::optional<Failure>> carry(Post& post) override {
    const std::stop_token stop = post.stop.get_token();
    auto response = co_await begin(post);
    if (!response && session_lost_ && !response.error().sent) {
      // It fails with the end of the session, so that its retry finds the next one.
      post.sent = false;
      co_await sleep_for(most_retry, stop);
    }
    if (!response) co_return response.error();

    if (post.message.id == 0) {
      co_await discard(*response, stop);
      if (post.message.method == "notifications/initialized") co_await open_stream();
      co_return std::nullopt;
    }
    if (response->is_stream()) co_return co_await follow_response(post, std::move(*response));
    auto body = co_await response->transfer->read_all(limits->max_message, stop);
    if (!body) co_return Failure{body.error().code == ErrorCode::invalid ? too_large(*limits) : body.error()};
    auto delivered = deliver(*body, post.message.id);
    co_return Failure{delivered ? Error{ErrorCode::failed, "its response held no reply"} : delivered.error()};
  }

  /// Gives the response if it is a success. A JSON-RPC error in any other is delivered.
  Task<Attempt> begin(Post& post) {
    const Failure session_ended{{ErrorCode::unavailable, "its session ended"}, false};
    if (session_lost_) co_return std::unexpected(session_ended);
    ++undecided_;
    Finally decided([&] {
      --undecided_;
      changed_.notify();
    });
    const bool in_session =
        !session_.empty() && post.message.revision != mcp::modern && post.message.method != "initialize";
    auto response = co_await fetch_post(post, remote.url, headers_for(post.message));
    if (!response) co_return response;
    if (response->is_success()) {
      if (post.message.method == "initialize") session_ = response->transfer->header("mcp-session-id");
      co_return response;
    }

    const Failure failure = response->failure();
    const std::string body =
        (co_await response->transfer->read_all(max_error_body, post.stop.get_token(), Clock::now() + 5s)).value_or("");
    auto error = read_from_server(trim(body), *limits);
    // An error that names the request may be about the request, whatever it says.
    const bool is_in_doubt = error && error->id == std::to_string(post.message.id);
    if (in_session && disowns_session(response->status, body) &&
        (!is_in_doubt || co_await disowns_ping(post.stop.get_token()))) {
      lose_session();
      co_return std::unexpected(session_ended);
    }
    // The id in such an error is often null, or made up.
    if (error && error->kind == mcp::Message::error && post.message.id != 0 && !post.stop.stop_requested() &&
        failure.error.code != ErrorCode::unauthenticated) {
      error->id.clear();
      events.on_message(std::move(*error), post.message.id);
    }
    co_return std::unexpected(failure);
  }

  /// The specification says 404. Servers built after the SDK's example answer 400.
  static bool disowns_session(int status, std::string_view body) {
    return status == 404 || (status == 400 && to_lower(body).contains("session"));
  }

  Task<bool> disowns_ping(std::stop_token stop) {
    Post ping{{mcp::write_message(mcp::Message::request, R"("session-check")", "ping", {}), 0, "ping", *revision_}};
    const std::stop_callback on_stop(stop, [&] { ping.stop.request_stop(); });
    auto response = co_await fetch_post(ping, remote.url, headers_for(ping.message));
    if (!response) co_return false;
    const auto body = co_await response->transfer->read_all(max_error_body, stop, Clock::now() + 1s);
    co_return disowns_session(response->status, body.value_or(""));
  }

  void lose_session() {
    if (!std::exchange(session_lost_, true)) spawn(end_session(shared()));
  }

  /// Other requests are about to be refused as well. Waiting for that shows that they were not acted on.
  static Task<> end_session(std::shared_ptr<StreamableTransport> self) {
    for (const TimePoint deadline = Clock::now() + 1s;
         self->undecided_ > 0 && co_await self->changed_.wait(deadline);) {
    }
    self->end({ErrorCode::unavailable, "its session ended"});
  }

  /// Reads a request's stream up to its reply. A legacy server may end the stream early, and go on after a GET.
  Task<std::optional<Failure>> follow_response(Post& post, Response response) {
    const std::stop_token stop = post.stop.get_token();
    bool answered = false;
    std::optional<Failure> failure;
    mcp::SseFramer framer([&](const mcp::SseFramer::Event& event) {
      if (event.too_long) failure = {too_large(*limits)};
      if (event.too_long || event.type != "message" || stop.stop_requested()) return;
      answered = is_response(deliver(event.data, post.message.id).value_or(mcp::Message::notification)) || answered;
    });
    for (int attempts = 0;;) {
      Result<std::string> part;
      while (response.transfer && (part = co_await response.transfer->read(stop)) && !part->empty()) {
        attempts = 0;
        framer.feed(*part, limits->max_message);
        if (failure) co_return failure;
        if (answered) co_await discard(response, stop);
      }
      if (answered || post.message.revision == mcp::modern || framer.last_id().empty() || stop.stop_requested() ||
          ++attempts > max_resumptions) {
        co_return Failure{part ? Error{ErrorCode::unavailable, "it ended its response without a reply"} : part.error()};
      }
      response = {};
      co_await sleep_for(std::clamp(framer.retry().value_or(default_retry), least_retry, most_retry), stop);
      framer.restart();
      auto resumed =
          co_await fetch({.url = remote.url, .headers = session_headers("text/event-stream", framer.last_id())}, stop);
      if (resumed && resumed->is_stream()) response = std::move(*resumed);
    }
  }

  /// A legacy server drops what belongs to no request unless this stream is open, so calls wait for it a little.
  Task<> open_stream() {
    spawn(keep_stream(shared()));
    for (const TimePoint deadline = Clock::now() + stream_patience;
         !stream_tried_ && co_await changed_.wait(deadline, closing.get_token());) {
    }
  }

  static Task<> keep_stream(std::shared_ptr<StreamableTransport> self) {
    const std::stop_token stop = self->closing.get_token();
    mcp::SseFramer framer([&](const mcp::SseFramer::Event& event) {
      if (!event.too_long && event.type == "message") std::ignore = self->deliver(event.data, 0);
    });
    bool has_worked = false;
    for (Duration back_off{}; !stop.stop_requested(); framer.restart()) {
      auto response = co_await self->fetch(
          {.url = self->remote.url, .headers = self->session_headers("text/event-stream", framer.last_id())}, stop);
      self->stream_tried_ = true;
      self->changed_.notify();
      if (response && response->is_stream()) {
        has_worked = true;
        back_off = {};
        for (Result<std::string> part; (part = co_await response->transfer->read(stop)) && !part->empty();)
          framer.feed(*part, self->limits->max_message);
      } else if (response && response->status < 500 && response->status != 409 && response->status != 429) {
        // The server offers no such stream; or else it has forgotten the session, or the event to go on from.
        if (has_worked && !self->session_.empty()) self->lose_session();
        co_return;
      } else {
        back_off = 2 * back_off + least_retry;
      }
      response = Response();
      back_off = std::min(back_off, most_retry);
      co_await sleep_for(std::clamp(framer.retry().value_or(default_retry) + back_off, least_retry, most_retry), stop);
    }
  }

  std::string session_;
  std::optional<mcp::Revision> revision_;  ///< Of the legacy session, once it is settled.
  bool session_lost_ = false;
  int undecided_ = 0;  ///< Requests of which it is not yet known whether the server takes them.
  bool stream_tried_ = false;
  Signal changed_;
};

}  // namespace

std::shared_ptr<Transport> make_streamable_transport(Remote remote, std::shared_ptr<const Limits> limits) {
  return std::make_shared<StreamableTransport>(std::move(remote), std::move(limits));
}

}  // namespace mcphub::upstream
