#include "common/net/multi.h"

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <map>
#include "common/base/loop.h"

namespace mcphub::net {
namespace {

using Descriptor = boost::asio::posix::stream_descriptor;

/// A socket that libcurl owns.
struct Socket {
  Descriptor descriptor;
  int wanted = 0;  ///< `CURL_POLL_IN` and `CURL_POLL_OUT`, as bits.
  int awaited = 0;
};

class Multi {
 public:
  Multi() {
    curl_global_init(CURL_GLOBAL_DEFAULT);
    handle = curl_multi_init();
    curl_multi_setopt(handle, CURLMOPT_SOCKETFUNCTION, on_socket);
    curl_multi_setopt(handle, CURLMOPT_SOCKETDATA, this);
    curl_multi_setopt(handle, CURLMOPT_TIMERFUNCTION, on_timer);
    curl_multi_setopt(handle, CURLMOPT_TIMERDATA, this);
    curl_multi_setopt(handle, CURLMOPT_MAXCONNECTS, 256L);
  }

  CURLM* handle = nullptr;

 private:
  static int on_socket(CURL* /*easy*/, curl_socket_t fd, int what, Multi* self, void* /*data*/) {
    if (what == CURL_POLL_REMOVE) {
      if (auto entry = self->sockets_.extract(fd)) {
        entry.mapped()->wanted = 0;
        entry.mapped()->descriptor.release();
      }
      return 0;
    }
    auto& socket = self->sockets_[fd];
    if (!socket) socket = std::make_shared<Socket>(Descriptor(event_loop()));
    boost::system::error_code error;
    if (!socket->descriptor.is_open()) socket->descriptor.assign(fd, error);
    socket->wanted = error ? 0 : what;
    self->await(socket);
    return 0;
  }

  static int on_timer(CURLM* /*multi*/, long millis, Multi* self) {
    self->timer_.set(millis < 0 ? never : Clock::now() + Duration(millis),
                     [self] { self->act(CURL_SOCKET_TIMEOUT, 0); });
    return 0;
  }

  void await(const std::shared_ptr<Socket>& socket) {
    for (const int direction : {CURL_POLL_IN, CURL_POLL_OUT}) {
      if ((socket->wanted & ~socket->awaited & direction) == 0) continue;
      socket->awaited |= direction;
      const bool reading = direction == CURL_POLL_IN;
      socket->descriptor.async_wait(reading ? Descriptor::wait_read : Descriptor::wait_write,
                                    [this, socket, direction, reading](boost::system::error_code) {
                                      socket->awaited &= ~direction;
                                      if ((socket->wanted & direction) == 0) return;
                                      act(socket->descriptor.native_handle(),
                                          reading ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
                                      await(socket);
                                    });
    }
  }

  void act(curl_socket_t fd, int events) const {
    int count = 0;
    curl_multi_socket_action(handle, fd, events, &count);
    while (const CURLMsg* message = curl_multi_info_read(handle, &count)) {
      void* on_done = nullptr;
      curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &on_done);
      (*static_cast<OnDone*>(on_done))(message->data.result);
    }
  }

  std::map<curl_socket_t, std::shared_ptr<Socket>> sockets_;
  Timer timer_;
};

CURLM* multi() {
  // It lives as long as the event loop does.
  static const auto* const instance = new Multi();
  return instance->handle;
}

}  // namespace

void attach(CURL* handle, OnDone& on_done) {
  curl_easy_setopt(handle, CURLOPT_PRIVATE, &on_done);
  curl_multi_add_handle(multi(), handle);
}

void detach(CURL* handle) {
  curl_multi_remove_handle(multi(), handle);
}

}  // namespace mcphub::net
