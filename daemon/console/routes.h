#pragma once

#include "daemon/admin/method.h"

namespace mcphub::console {

bool is_route(std::string_view path);

/// Serves the console's pages, its sign-in and the admin API as JSON. `closing` ends the methods that still run.
Task<> serve(admin::Hub& hub, http::Exchange& exchange, std::stop_token closing);

}  // namespace mcphub::console
