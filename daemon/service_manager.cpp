#include "daemon/service_manager.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <cstddef>

#include "common/base/home.h"
#include "common/base/log.h"

namespace mcphub {

void notify_service_manager(std::string_view state) {
  std::string path = environment_variable("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.empty() || path.size() > sizeof address.sun_path) return;
  if (path[0] == '@') path[0] = '\0';
  std::ranges::copy(path, std::begin(address.sun_path));
  const Descriptor sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  const std::string message(state);
  if (sendto(sender.get(), message.data(), message.size(), MSG_DONTWAIT, reinterpret_cast<sockaddr*>(&address),
             offsetof(sockaddr_un, sun_path) + path.size()) < 0)
    log::warn("hub.notify", {{"error", fail_system("systemd could not be told", errno).error().text()}});
}

}  // namespace mcphub
