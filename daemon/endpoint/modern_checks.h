#pragma once

#include "daemon/endpoint/visit.h"

namespace mcphub::endpoint {

/// The revisions that need no handshake, as a JSON array.
std::string supported_versions();

/// What 2026-07-28 demands of every request: its `_meta`, and the headers that mirror its body.
std::optional<mcp::Reply> check_envelope(const Visit& visit, const mcp::Message& message);

}  // namespace mcphub::endpoint
