#pragma once

#include "daemon/admin/method.h"

/// A browser has its session's secret in two halves. One is an HttpOnly cookie, which no script can read. The other the
/// page sends as a header, which no other site can do; and since cookies know no ports, it also makes the cookie
/// worthless to any other server on the same host.
namespace mcphub::console {

/// By the request's bearer token, or else by its session.
Task<Result<identity::Caller>> identify(admin::Hub& hub, const http::Exchange& exchange);

/// Serves `/api/session`.
Task<> serve_session(admin::Hub& hub, http::Exchange& exchange);

}  // namespace mcphub::console
