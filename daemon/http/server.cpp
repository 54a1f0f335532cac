#include "daemon/http/server.h"

#include <fmt/format.h>
#include <netinet/tcp.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <list>

#include "common/base/descriptor_room.h"
#include "common/base/listeners.h"
#include "common/base/log.h"
#include "common/base/start_hints.h"
#include "daemon/http/connection.h"

namespace mcphub::http {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;

class TcpServer final : public Server {
 public:
  TcpServer(tcp::acceptor acceptor, const Certificates& certificates)
      : certificates_(certificates), acceptor_(std::move(acceptor)), port_(acceptor_.local_endpoint().port()) {}

  uint16_t port() const override { return port_; }
  size_t connection_count() const override { return connections_.size(); }

  void start(Handler handler, std::function<size_t()> max_headers) override {
    handler_ = std::move(handler);
    max_headers_ = std::move(max_headers);
    accepting_ = true;
    spawn(accept());
  }

  Task<> stop(TimePoint deadline) override {
    acceptor_.close();
    changed_.notify();
    for (Connection& connection : connections_) connection.wind_down();
    while (!connections_.empty() && co_await changed_.wait(deadline)) {
    }
    for (Connection& connection : connections_) connection.close();
    while (!connections_.empty() || accepting_) co_await changed_.wait();
  }

 private:
  Task<> accept() {
    while (acceptor_.is_open()) {
      boost::system::error_code error;
      tcp::socket socket = co_await acceptor_.async_accept(asio::redirect_error(asio::use_awaitable, error));
      if (!acceptor_.is_open()) break;
      if (error) {
        log::warn("http.accept", {{"error", error.message()}});
        co_await sleep_for(100ms);
        continue;
      }
      if (connections_.empty()) schedule_time_check();
      const int descriptor = socket.native_handle();
      const auto connection =
          connections_.emplace(connections_.end(), std::move(socket), certificates_.current().get());
      spawn(serve(connection));
      if (is_room_for(descriptor, DescriptorUse::host)) continue;
      is_crowded_ = true;
      connection->turn_away();
      // The rest wait in the kernel's queue until some connection has closed.
      if (!is_room_for(descriptor, DescriptorUse::refusal)) co_await changed_.wait();
    }
    accepting_ = false;
    changed_.notify();
  }

  Task<> serve(std::list<Connection>::iterator connection) {
    Finally forget([&] {
      connection->close();
      connections_.erase(connection);
      changed_.notify();
    });
    co_await connection->serve(handler_, max_headers_);
  }

  /// One timer for all connections, so that a request costs none.
  void schedule_time_check() {
    time_check_.set(Clock::now() + 1s, [this] {
      const TimePoint now = Clock::now();
      if (is_crowded_) log::warn("http.crowded", {{"connections", std::ssize(connections_)}});
      for (Connection& connection : connections_) connection.check_time(now, is_crowded_);
      is_crowded_ = false;
      if (!connections_.empty()) schedule_time_check();
    });
  }

  const Certificates& certificates_;
  tcp::acceptor acceptor_;
  uint16_t port_;
  Handler handler_;
  std::function<size_t()> max_headers_;
  std::list<Connection> connections_;
  bool accepting_ = false;
  bool is_crowded_ = false;  ///< A connection was turned away since the last check of time.
  Signal changed_;
  Timer time_check_;
};

}  // namespace

Result<std::unique_ptr<Server>> Server::listen(const std::string& host, uint16_t port,
                                               const Certificates& certificates) {
  try {
    tcp::acceptor acceptor(event_loop(), tcp::endpoint(asio::ip::make_address(host), port));
    // Connections inherit these. The second ends one whose peer has vanished, once a heartbeat goes unacknowledged.
    acceptor.set_option(tcp::no_delay(true));
    const int unacknowledged_ms = 60'000;
    setsockopt(acceptor.native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &unacknowledged_ms, sizeof unacknowledged_ms);
    return std::make_unique<TcpServer>(std::move(acceptor), certificates);
  } catch (const boost::system::system_error& problem) {
    return fail(ErrorCode::unavailable, fmt::format("could not listen on {}:{}", host, port), problem.code().message(),
                "choose another address with " + how_to_start("--listen 127.0.0.1:PORT") + "; port 0 picks a free one");
  }
}

}  // namespace mcphub::http
