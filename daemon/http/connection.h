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

  /// Call about once a second. Closes a connection that has stalled, and keeps a quiet stream alive.
  void check_time(TimePoint now);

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
  TimePoint read_deadline_ = never;
  TimePoint stream_at_ = never;
};

}  // namespace mcphub::http
