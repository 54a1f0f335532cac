#include "daemon/console/routes.h"

#include "daemon/console/json_api.h"
#include "daemon/console/json_form.h"
#include "daemon/console/pages.h"
#include "daemon/console/sign_in.h"

namespace mcphub::console {

bool is_route(std::string_view path) {
  return path == "/" || path.starts_with("/assets/") || path.starts_with(api_path);
}

Task<> serve(admin::Hub& hub, http::Exchange& exchange, std::stop_token closing) {
  const http::Request& request = exchange.request();
  if (const auto served = hub.check_console(); !served)
    co_return request.path.starts_with(api_path)
        ? respond_error(exchange, served.error())
        : exchange.respond(404, browser_headers("text/plain", "no-store"), "Not found. The MCP endpoint is /mcp.\n");
  const auto refusal = hub.endpoint.check_site(request);
  if (!request.path.starts_with(api_path))
    co_return refusal ? exchange.respond(403, browser_headers("text/plain", "no-store"), *refusal + "\n")
                      : serve_page(exchange);

  // allowed-origins opens the MCP routes to a site, and not these.
  const std::string_view site = request.header("sec-fetch-site").value_or("none");
  const auto& allowed = hub.snapshots.current()->settings.allowed_origins;
  const std::string origin = to_lower(request.header("origin").value_or(""));
  const bool is_foreign = site != "same-origin" && (site != "none" || std::ranges::count(allowed, origin) > 0);
  if (refusal || is_foreign)
    co_return respond_error(exchange, {ErrorCode::denied, "the request comes from another site", refusal.value_or("")});
  co_await (request.path == "/api/session" ? serve_session(hub, exchange)
                                           : serve_rpc(hub, exchange, std::move(closing)));
}

}  // namespace mcphub::console
