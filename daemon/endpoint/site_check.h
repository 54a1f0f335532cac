#pragma once

#include <optional>
#include <string>

#include "daemon/http/exchange.h"
#include "daemon/store/settings.h"

namespace mcphub::endpoint {

/// Why the request's Host or Origin is refused, if it is. This keeps web pages out: one from another site sends its
/// own Origin, and one that has rebound its name to this machine sends its own Host.
std::optional<std::string> check_site(const http::Request& request, const store::HubSettings& settings, uint16_t port,
                                      bool has_tls);

}  // namespace mcphub::endpoint
