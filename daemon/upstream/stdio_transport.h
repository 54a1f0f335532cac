#pragma once

#include "common/process/command.h"
#include "daemon/upstream/transport.h"

namespace mcphub::upstream {

/// A child process that reads and writes a message a line. `limits` is read anew for each message.
std::shared_ptr<Transport> make_stdio_transport(process::Command command, std::shared_ptr<const Limits> limits);

}  // namespace mcphub::upstream
