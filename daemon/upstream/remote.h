#pragma once

#include "common/net/transfer.h"
#include "daemon/upstream/transport.h"

namespace mcphub::upstream {

/// Where a remote server is.
struct Remote {
  net::Url url;
  net::Headers headers;  ///< The user's own, for every request.
  net::Path path;
};

/// Streamable HTTP, of either era. `limits` is read anew for each message.
std::shared_ptr<Transport> make_streamable_transport(Remote remote, std::shared_ptr<const Limits> limits);

/// The HTTP+SSE transport of 2024-11-05.
std::shared_ptr<Transport> make_sse_transport(Remote remote, std::shared_ptr<const Limits> limits);

}  // namespace mcphub::upstream
