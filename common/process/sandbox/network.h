#pragma once

#include <netinet/in.h>
#include "common/base/files.h"
#include "common/process/net_grant.h"

namespace mcphub::process::sandbox {

/// Names resolve to addresses from here on, each of which stands for one name.
inline constexpr uint32_t first_stand_in = 0x7f400001;
inline constexpr uint32_t most_stand_ins = 1U << 16U;

/// Says on stderr that the sandbox could not be made, and why by `errno`; and exits.
[[noreturn]] void give_up(const std::string& step);

sockaddr_in address_of(uint32_t host, uint16_t port);

/// The sockets of the sandbox's network, in the hands of the process outside it.
struct Doors {
  Descriptor names;        ///< Gets its DNS queries.
  Descriptor connections;  ///< Gets its connections to anything but its own loopback.
  Descriptor resets;       ///< Sees the connections that its own loopback refused.
  Descriptor maker;        ///< Answers each byte with a new socket of that network.
};

/// Moves this process into new user and network namespaces, as their root, and sends the doors over `outside`.
void enter_network(const NetGrant& grant, const char* nft, bool is_entered, int outside);

/// Takes them, on the other side. They are closed if that process gave up.
Doors receive_doors(Descriptor inside);

Descriptor receive_descriptor(int socket);

}  // namespace mcphub::process::sandbox
