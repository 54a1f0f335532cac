#pragma once

#include "daemon/http/exchange.h"
#include "daemon/install/publications.h"

namespace mcphub::endpoint {

/// Answers a request below `/v0.1/servers` in the official registry API's shape.
void serve_registry(http::Exchange& exchange, const install::Publications& publications, bool may_read);

/// The request's `Authorization`, with the password of a URL as a bearer token.
std::string registry_credential(const http::Request& request);

}  // namespace mcphub::endpoint
