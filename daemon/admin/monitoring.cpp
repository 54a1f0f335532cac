#include "daemon/admin/monitoring.h"

#include <fmt/format.h>

namespace mcphub::admin {
namespace {

void respond_line(http::Exchange& exchange, int status, std::string_view line, http::Headers headers = {}) {
  headers.emplace_back("Content-Type", "text/plain");
  exchange.respond(status, headers, fmt::format("{}\n", line));
}

Task<std::string> read_metrics(Hub& hub, const http::Server& listener) {
  using telemetry::Metrics;
  const auto pending = co_await hub.gateway.waiting_calls();
  std::vector<Metrics::Reading> readings;
  auto add = [&](const char* name, const char* help, auto value) {
    readings.push_back({name, help, static_cast<double>(value)});
  };
  add("mcphub_calls_in_flight", "Calls that have begun and not ended.", hub.gateway.calls_in_flight());
  if (pending) add("mcphub_approvals_pending", "Calls that wait for a person.", pending->size());
  add("mcphub_audit_queue_records", "Audit records that wait to be written.", hub.audit.queued());
  add("mcphub_audit_writable", "0 while the audit log cannot be written.", !hub.audit.fault());
  add("mcphub_span_queue_spans", "Spans that wait to be sent.", hub.telemetry.spans.queued());
  add("mcphub_spans_dropped_total", "Spans that the collector did not get.", hub.telemetry.spans.dropped());
  add("mcphub_http_connections", "Open connections to the HTTP listener.", listener.connection_count());
  add("mcphub_auth_failures_total", "Requests with a wrong token, link or session.", hub.endpoint.throttle().total());

  std::vector<Metrics::ServerReading> servers;
  for (const auto& [name, server] : hub.snapshots.current()->servers) {
    if (const auto runner = hub.supervisor.find(name)) {
      // A user's want of a login says nothing of the server.
      const supervisor::ServerStatus live = runner->status();
      const bool wants_login = live.needs_login && !server.spec->is_personal();
      servers.push_back(
          {name, name_of(wants_login ? supervisor::State::needs_login : live.state), runner->total_restarts()});
    }
  }
  co_return hub.telemetry.metrics.text(std::move(readings), servers);
}

Task<> serve_metrics(Hub& hub, const http::Server& listener, http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  if (request.method != "GET" && request.method != "HEAD")
    co_return respond_line(exchange, 405, "Method not allowed", {{"Allow", "GET, HEAD"}});
  // A scraper may use any address of the hub, and a page of another site has no token, so the Host is not checked.
  const auto authorization = request.header("authorization");
  const auto admitted = hub.snapshots.current()->accounts.admit_scraper(authorization.value_or(""));
  if (admitted) {
    std::string text = co_await read_metrics(hub, listener);
    co_return exchange.respond(
        200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}, {"Cache-Control", "no-store"}},
        std::move(text));
  }
  const std::string why = fmt::format("{}; {}", admitted.error().message, admitted.error().hint);
  if (admitted.error().code == ErrorCode::denied) co_return respond_line(exchange, 403, "Forbidden: " + why);
  if (authorization) co_await hub.endpoint.slow_down(exchange);
  respond_line(exchange, 401, "Unauthorized: " + why, {{"WWW-Authenticate", R"(Bearer realm="mcphub")"}});
}

}  // namespace

bool is_monitoring_route(std::string_view path) {
  return path == "/healthz" || path == "/readyz" || path == "/metrics";
}

Task<> serve_monitoring(Hub& hub, const http::Server& listener, http::Exchange& exchange) {
  const std::string& path = exchange.request().path;
  if (path == "/metrics") co_return co_await serve_metrics(hub, listener, exchange);
  if (path == "/readyz" && hub.gateway.is_draining()) co_return respond_line(exchange, 503, "shutting down");
  if (auto fresh = hub.gateway.check_fresh(); path == "/readyz" && !fresh)
    co_return respond_line(exchange, 503, fresh.error().message);
  if (path == "/readyz" && !co_await hub.audit.is_writable())
    co_return respond_line(exchange, 503, "the audit log cannot be written");
  respond_line(exchange, 200, "ok");
}

}  // namespace mcphub::admin
