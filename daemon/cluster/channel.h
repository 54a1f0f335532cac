#pragma once

#include <deque>
#include <map>

#include "common/mcp/sse_framer.h"
#include "common/net/transfer.h"
#include "daemon/cluster/membership.h"
#include "daemon/cluster/sealing.h"
#include "daemon/http/exchange.h"
#include "daemon/upstream/transport.h"
#include "mcphub/peer/v1/peer.pb.h"

namespace mcphub::cluster {

namespace wire = peer::v1;
using google::protobuf::Message;

/// A failure counts as sent unless the other node cannot have acted, or has answered with an error.
template <class T = void>
using Outcome = std::expected<T, upstream::Failure>;

/// Where the responses to another node's request go.
class Responder {
 public:
  Responder(http::Exchange& exchange, Sealing sealing) : exchange_(exchange), sealing_(std::move(sealing)) {}

  /// They arrive in this order.
  void write(const Message& message);
  bool is_congested() const { return exchange_.is_congested() || unsealed_bytes_ > most_unsealed; }
  /// Requested when the other node stops listening.
  std::stop_token stop() const { return exchange_.disconnected(); }

 private:
  friend class Channel;
  static constexpr size_t most_unsealed = 1U << 20U;

  void write_frame(const wire::Frame& frame);
  Task<> seal_and_send();

  http::Exchange& exchange_;
  Sealing sealing_;
  std::deque<std::string> unsealed_;  ///< A large frame, which a worker has, and those behind it.
  size_t unsealed_bytes_ = 0;         ///< Of those behind it.
  Signal all_sent_;
};

/// Requests between nodes, each with a stream of responses, sealed and over HTTP. Event-loop thread only.
class Channel {
 public:
  Channel(Membership& membership, const std::string& key)
      : membership_(membership), key_(key), tickets_(key, membership.id()) {}

  /// Where this node reaches its own listener.
  void set_own_address(std::string address) { own_address_ = std::move(address); }

  /// The handler's error says that it did nothing.
  template <class Request>
  void serve(std::function<Task<Result<>>(const Request&, Responder&)> handler) {
    handlers_[Request::descriptor()->full_name()] = {
        &Request::default_instance(), [handler = std::move(handler)](const Message& request, Responder& responder) {
          return handler(static_cast<const Request&>(request), responder);
        }};
  }
  Task<> handle(http::Exchange& exchange);

  /// Destroying it tells the other node to stop.
  class Stream {
   public:
    /// False at the end.
    Task<Outcome<bool>> next(Message& response, std::stop_token stop, TimePoint deadline = never);

   private:
    friend class Channel;
    Stream(Channel& channel, std::string node);
    void send(std::string sealed);
    Task<Result<>> receive(std::stop_token stop, TimePoint deadline);

    Channel& channel_;
    std::string node_;
    Sealing sealing_;
    std::stop_token silence_;
    net::Url url_;
    std::string unsealed_;                     ///< A large request, which is sent by the first `next`.
    std::unique_ptr<net::Transfer> transfer_;  ///< Null if the node is not live.
    bool is_refused_ = false;
    std::deque<std::string> events_;
    mcp::SseFramer framer_{[this](mcp::SseFramer::Event event) { events_.push_back(std::move(event.data)); }};
  };
  /// With `probes`, it tries a node that is thought unreachable too.
  std::unique_ptr<Stream> open(const std::string& node, const Message& request, bool probes = false);

  /// For a request with one response at most.
  Task<Outcome<>> ask(std::string node, const Message& request, Message& response, std::stop_token stop,
                      TimePoint deadline = never);

  /// Asks all those at once, and gives their responses in the same order.
  template <class Response>
  Task<std::vector<Result<Response>>> ask_all(std::vector<std::string> nodes, const Message& request,
                                              Duration patience) {
    std::vector<Result<Response>> responses(nodes.size());
    std::vector<Task<>> asks;
    asks.reserve(nodes.size());
    for (size_t index = 0; index < nodes.size(); ++index)
      asks.push_back(ask_into(nodes[index], request, responses[index], patience));
    co_await run_all(std::move(asks));
    co_return responses;
  }

  /// Fails every request that is open at a node which has fallen silent.
  void give_up_on(const std::string& node) { std::exchange(silences_[node], {}).request_stop(); }

 private:
  template <class Response>
  Task<> ask_into(std::string node, const Message& request, Result<Response>& response, Duration patience) {
    const auto done = co_await ask(std::move(node), request, *response, {}, Clock::now() + patience);
    if (!done) response = fail(done.error().error);
  }

  struct Handler {
    const Message* prototype;
    std::function<Task<Result<>>(const Message&, Responder&)> run;
  };

  Membership& membership_;
  std::string key_;
  Tickets tickets_;
  std::string own_address_;
  std::map<std::string, Handler> handlers_;
  std::map<std::string, std::stop_source> silences_;
  std::map<std::string, Error> last_failures_;
};

}  // namespace mcphub::cluster
