#pragma once

#include "common/net/transfer.h"

namespace mcphub::cli {

/// Makes the request and waits for it. Gives the body, whatever the status.
Result<std::string> fetch(net::Request request, size_t limit);

}  // namespace mcphub::cli
