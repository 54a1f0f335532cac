#pragma once

#include "daemon/admin/method.h"
#include "daemon/http/server.h"

namespace mcphub::admin {

bool is_monitoring_route(std::string_view path);

/// Serves `/healthz`, `/readyz` and `/metrics`.
Task<> serve_monitoring(Hub& hub, const http::Server& listener, http::Exchange& exchange);

}  // namespace mcphub::admin
