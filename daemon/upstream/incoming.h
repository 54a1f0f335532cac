#pragma once

#include "daemon/upstream/transport.h"

namespace mcphub::upstream {

/// Reads what a server sent. Bytes that are not UTF-8 become U+FFFD, as they would in a host.
Result<mcp::Message> read_from_server(std::string_view text, const Limits& limits);

Error too_large(const Limits& limits);

}  // namespace mcphub::upstream
