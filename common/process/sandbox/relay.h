#pragma once

#include "common/process/sandbox/network.h"

namespace mcphub::process::sandbox {

/// Serves the sandbox's network on threads of its own, for the rest of this process's life: answers its DNS queries,
/// and joins the connections that the grant allows to the real ones. `entrance` is a listener whose connections go to
/// the same port inside; it may be closed.
void start_relay(NetGrant grant, Doors doors, Descriptor entrance, uint16_t port);

}  // namespace mcphub::process::sandbox
