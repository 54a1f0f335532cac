#pragma once

#include "common/net/url.h"
#include "common/process/command.h"
#include "daemon/upstream/transport.h"

namespace mcphub::upstream {

/// Starts the command, waits until something answers at `url`, and then speaks through `inner`. It fails if something
/// answers there beforehand, for that would be another program.
std::shared_ptr<Transport> launch_then_connect(process::Command command, net::Url url,
                                               std::shared_ptr<Transport> inner);

/// Runs `cleanup` once `inner` has closed: for a container, which outlives the program that started it.
std::shared_ptr<Transport> with_cleanup(std::shared_ptr<Transport> inner, process::Command cleanup);

}  // namespace mcphub::upstream
