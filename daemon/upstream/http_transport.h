#pragma once

#include <deque>
#include <map>
#include "common/base/loop.h"
#include "common/mcp/sse_framer.h"
#include "daemon/upstream/remote.h"

namespace mcphub::upstream {

/// What the two HTTP transports have in common: each message is a POST of its own. For their sources only.
class HttpTransport : public Transport, public std::enable_shared_from_this<HttpTransport> {
 public:
  HttpTransport(Remote remote, std::shared_ptr<const Limits> limits)
      : remote(std::move(remote)), limits(std::move(limits)) {}

  Result<> send(Outgoing message) final;
  Withdrawal withdraw(RequestId id) final;
  int pid() const final { return 0; }
  bool is_http() const final { return true; }

 protected:
  struct Post {
    Outgoing message;
    std::stop_source stop;
    /// Whether the server may have acted on it.
    bool sent = false;
  };

  struct Response {
    std::unique_ptr<net::Transfer> transfer;
    int status = 0;
    bool with_credential = false;

    bool is_success() const { return status < 300; }
    bool is_stream() const;
    /// For a status other than success. It quotes nothing of the response, which may echo a credential.
    Failure failure() const;
  };
  using Attempt = std::expected<Response, Failure>;

  /// Sends the message, and delivers what comes back. A failure counts only if the request has no answer by then.
  virtual Task<std::optional<Failure>> carry(Post& post) = 0;

  /// Adds the user's headers and token, and follows redirects that keep the method and stay within the origin.
  Task<Attempt> fetch(net::Request request, std::stop_token stop, TimePoint deadline = never) const;
  Task<Attempt> fetch_post(Post& post, net::Url url, net::Headers headers) const;

  /// Reads the end of a response that nobody needs, so that its connection can be used again.
  static Task<> discard(Response& response, std::stop_token stop);

  /// Gives the kind of message that the text was.
  Result<mcp::Message::Kind> deliver(std::string_view text, RequestId origin);

  /// The instance has ended by itself.
  void end(const Error& why);

  /// Aborts all that is going on. Nothing is reported after this.
  void shut() { closing.request_stop(); }

  Remote remote;
  std::shared_ptr<const Limits> limits;
  Events events;
  std::stop_source closing;

 private:
  static Task<> run(std::shared_ptr<HttpTransport> self, std::shared_ptr<Post> post);
  Task<Attempt> fetch_as_is(net::Request request, std::stop_token stop, TimePoint deadline) const;

  /// The last few that were sent, which are masked if the server repeats them.
  mutable std::deque<std::string> tokens_;

  std::map<RequestId, std::shared_ptr<Post>> requests_;
  size_t other_posts_ = 0;
  /// Requests wait for `notifications/initialized`, which they could overtake on another connection.
  bool initializing_ = false;
  Signal initialized_;
};

}  // namespace mcphub::upstream
