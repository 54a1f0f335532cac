#include "daemon/http/wire.h"

#include <sys/socket.h>
#include <array>

namespace mcphub::http {
namespace {

constexpr size_t small_read = 2048;
constexpr size_t large_read = 256U << 10U;
constexpr size_t max_read_ahead = 64U << 10U;

}  // namespace

void Wire::begin_read(size_t size) {
  if (reading_ || ended_.stop_requested()) return;
  reading_ = true;
  if (landing_.size() != size) landing_ = std::vector<char>(size);
  socket_.async_read_some(
      boost::asio::buffer(landing_), [self = shared_from_this()](boost::system::error_code error, size_t count) {
        self->reading_ = false;
        self->input_.erase(0, std::exchange(self->consumed_, 0));
        if (self->input_.empty() && self->landing_.size() == small_read && self->input_.capacity() > 2 * small_read)
          self->input_.shrink_to_fit();
        const size_t had = self->input_.size();
        self->take({self->landing_.data(), count});
        if (error) self->ended_.request_stop();
        // Part of a TLS record, or of its handshake, is no input yet.
        if (self->input_.size() == had && !self->ended_.stop_requested())
          return self->begin_read(self->landing_.size());
        if (self->watching_) self->watch_for_end();
        self->changed_.notify();
      });
}

void Wire::take(std::string_view bytes) {
  if (!tls_) {
    input_.append(bytes);
    return;
  }
  const bool goes_on = tls_->decrypt(bytes, input_);
  queue_raw(tls_->take_output());
  flush();
  if (!goes_on) ended_.request_stop();
}

std::string Wire::peer() const {
  boost::system::error_code ignored;
  return socket_.remote_endpoint(ignored).address().to_string();
}

Task<bool> Wire::receive(bool expect_much) {
  const size_t had = input().size();
  watching_ = false;
  begin_read(expect_much ? large_read : small_read);
  while (reading_) co_await changed_.wait();
  co_return input().size() > had;
}

void Wire::watch_for_end() {
  watching_ = true;
  if (input().size() < max_read_ahead) begin_read(small_read);
}

void Wire::queue(std::string bytes) {
  if (tls_ && !bytes.empty()) tls_->encrypt(bytes);
  queue_raw(tls_ ? tls_->take_output() : std::move(bytes));
}

void Wire::finish() {
  if (!tls_) return;
  tls_->finish();
  queue_raw(tls_->take_output());
  flush();
}

void Wire::queue_raw(std::string bytes) {
  if (!socket_.is_open() || bytes.empty()) return;
  if (backlog_ == 0) last_write_ = Clock::now();
  backlog_ += bytes.size();
  output_.push_back(std::move(bytes));
}

void Wire::flush() {
  while (!writing_ && !output_.empty()) {
    std::array<iovec, 16> parts{};
    msghdr message{.msg_iov = parts.data(), .msg_iovlen = std::min(parts.size(), output_.size())};
    for (size_t at = 0; at < message.msg_iovlen; ++at) {
      const size_t done = at == 0 ? written_ : 0;
      parts.at(at) = {output_[at].data() + done, output_[at].size() - done};
    }
    const ssize_t count = sendmsg(socket_.native_handle(), &message, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count < 0) return await_room();
    last_write_ = Clock::now();
    backlog_ -= count;
    for (written_ += count; !output_.empty() && written_ >= output_.front().size(); output_.pop_front())
      written_ -= output_.front().size();
  }
}

/// A failed write is met here too, so that closing, which stops calls, never happens within a caller's own write.
void Wire::await_room() {
  const bool has_failed = errno != EAGAIN && errno != EINTR;
  writing_ = true;
  auto go_on = [self = shared_from_this(), has_failed](boost::system::error_code error = {}) {
    self->writing_ = false;
    if (error || has_failed || !self->socket_.is_open()) return self->close();
    self->flush();
    if (self->backlog_ == 0) self->changed_.notify();
  };
  has_failed ? post(go_on) : socket_.async_wait(boost::asio::socket_base::wait_write, go_on);
}

Task<> Wire::drained() {
  while (backlog_ > 0) co_await changed_.wait();
}

void Wire::end_output() {
  boost::system::error_code ignored;
  socket_.shutdown(boost::asio::socket_base::shutdown_send, ignored);
}

void Wire::close() {
  boost::system::error_code ignored;
  socket_.close(ignored);
  output_.clear();
  backlog_ = 0;
  ended_.request_stop();
  changed_.notify();
}

}  // namespace mcphub::http
