#pragma once

#include "daemon/http/request_parser.h"
#include "daemon/http/wire.h"

namespace mcphub::http {

/// Serves the HTTP/1.1 requests of one socket, one after the other. For this folder's sources only.
class Connection final : public Exchange {
 public:
  Connection(boost::asio::ip::tcp::socket socket, const Certificate* certificate)
      : wire_(std::make_shared<Wire>(std::move(socket), certificate)) {}

  /// Ends when the connection has closed.
  Task<> serve(const Handler& handler, const std::function<size_t()>& max_headers);

  /// Call about once a second. Closes a connection that has stalled, and keeps a quiet stream alive. While the hub
  /// is crowded, one that makes no request has far less time.
  void check_time(TimePoint now, bool is_crowded);

  /// Answers the first request with 503, and closes. To be called before `serve` starts.
  void turn_away() { is_turned_away_ = true; }

  /// Closes after the present request, or at once if there is none.
  void wind_down();
  void close() { wire_->close(); }

  const Request& request() const override { return parser_->request; }
  std::string peer() const override { return wire_->peer(); }
  Task<std::expected<std::string, BodyError>> read_body(size_t limit) override;
  void respond(int status, const Headers& headers, std::string body) override;
  void open_stream() override;
  void stream_if_slow() override;
  bool is_streaming() const override { return response_ == Response::streaming; }
  void send_event(std::string data) override;
  bool is_congested() const override;
  std::stop_token disconnected() const override { return wire_->ended(); }

 private:
  Task<bool> read_head(size_t limit);
  boost::beast::error_code parse();
  std::string head(int status, const Headers& headers);
  void queue_chunk(std::string_view before, std::string data, std::string_view after);

  enum class Response { none, whole, streaming };

  std::shared_ptr<Wire> wire_;
  std::optional<RequestParser> parser_;
  Response response_ = Response::none;
  bool last_request_ = false;
  bool idle_ = true;
  bool is_turned_away_ = false;
  bool has_asked_ = false;
  TimePoint awaited_since_ = never;  ///< Of a request whose head is not in yet.
  TimePoint read_deadline_ = never;
  TimePoint stream_at_ = never;
};

}  // namespace mcphub::http
