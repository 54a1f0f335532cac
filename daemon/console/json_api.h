#pragma once

#include "daemon/admin/method.h"

namespace mcphub::console {

inline constexpr std::string_view api_path = "/api/";

/// Serves `/api/SERVICE/METHOD`: the admin API's methods, under its authorization table, with JSON for protobuf and an
/// event stream for a stream. `closing` ends the methods that are still running.
Task<> serve_rpc(admin::Hub& hub, http::Exchange& exchange, std::stop_token closing);

}  // namespace mcphub::console
