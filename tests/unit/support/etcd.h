#pragma once

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "common/process/child.h"
#include "common/process/launch.h"
#include "daemon/store/settings.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::testing {

/// The `etcd` that is on PATH, with one member on loopback.
class Etcd {
 public:
  Etcd() : url_(free_url()) {
    auto ignore = [](std::string_view) {};
    process::Command command{
        {"etcd", "--data-dir", data_.path() / "etcd", "--listen-client-urls", url_, "--advertise-client-urls", url_,
         "--listen-peer-urls", free_url(), "--election-timeout", "100", "--heartbeat-interval", "10"},
        process::own_environment()};
    child_ = wait(process::Child::start(std::move(command), {ignore, ignore, [](int) {}}));
  }

  /// Empty if it has started.
  std::string fault() const { return child_ ? "" : child_.error().text(); }

  /// For a store of its own.
  store::HubSettings settings() { return {.etcd = {url_}, .etcd_prefix = fmt::format("test-{}/", ++stores_)}; }

 private:
  static std::string free_url() {
    const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    const bool is_bound = bind(probe.get(), generic, size) == 0 && getsockname(probe.get(), generic, &size) == 0;
    return fmt::format("http://127.0.0.1:{}", is_bound ? ntohs(address.sin_port) : 0);
  }

  TempDirectory data_;
  std::string url_;
  Result<std::unique_ptr<process::Child>> child_;
  int stores_ = 0;
};

}  // namespace mcphub::testing
