#pragma once

#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <deque>
#include <memory>

#include <optional>
#include "common/base/loop.h"
#include "daemon/http/tls.h"

namespace mcphub::http {

/// A socket with a buffer each way. A read stays pending while a request is handled, which is how a disconnection
/// is noticed at no cost. For this folder's sources only.
class Wire : public std::enable_shared_from_this<Wire> {
 public:
  /// With a certificate it speaks TLS.
  Wire(boost::asio::ip::tcp::socket socket, const Certificate* certificate) : socket_(std::move(socket)) {
    if (certificate != nullptr) tls_.emplace(*certificate);
  }

  std::string peer() const;

  std::string_view input() const { return std::string_view(input_).substr(consumed_); }
  void consume(size_t count) { consumed_ += count; }

  /// Waits for more input. False once there will be none.
  Task<bool> receive(bool expect_much = false);

  /// Reads ahead a little, without waiting, until the next `receive`.
  void watch_for_end();

  void queue(std::string bytes);
  void flush();

  size_t backlog() const { return backlog_; }

  /// Waits until all that was queued is written, or never will be.
  Task<> drained();

  /// Queues the last words of TLS.
  void finish();

  /// Tells the peer that nothing more comes.
  void end_output();
  void close();

  std::stop_token ended() const { return ended_.get_token(); }
  TimePoint last_write() const { return last_write_; }

 private:
  void begin_read(size_t size);
  void take(std::string_view bytes);
  void queue_raw(std::string bytes);
  void await_room();

  boost::asio::ip::tcp::socket socket_;
  std::optional<TlsSession> tls_;
  std::stop_source ended_;
  Signal changed_;

  std::string input_;
  size_t consumed_ = 0;
  std::vector<char> landing_;
  bool reading_ = false;
  bool watching_ = false;

  std::deque<std::string> output_;
  size_t written_ = 0;  ///< Of the first in `output_`.
  size_t backlog_ = 0;
  bool writing_ = false;
  TimePoint last_write_;
};

}  // namespace mcphub::http
