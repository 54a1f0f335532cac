#include "daemon/endpoint/endpoint.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_check.h"
#include "daemon/endpoint/registry_routes.h"
#include "daemon/endpoint/site_check.h"

namespace mcphub::endpoint {
namespace {

struct McpRoute {
  std::string scope;
  std::string profile;
};

std::optional<McpRoute> route_of(std::string_view path) {
  if (path == "/mcp") return McpRoute{};
  const std::vector<std::string> steps = split(path, '/');
  if (steps.size() == 1 && steps[0] == "mcp") return McpRoute{};
  if (steps.size() != 3 || steps[2] != "mcp") return std::nullopt;
  if (steps[0] == "servers") return McpRoute{.scope = steps[1]};
  if (steps[0] == "profiles") return McpRoute{.profile = steps[1]};
  return std::nullopt;
}

bool is_modern(const Visit& visit, const mcp::Message& message) {
  const bool has_session = visit.header("mcp-session-id").has_value();
  if (!has_session && message.method != "initialize" &&
      visit.header("mcp-protocol-version") == mcp::name_of(mcp::modern))
    return true;
  if (auto named = json::get(message.body.get("_meta"), mcp::meta::protocol_version);
      !named.empty() && !message.method.empty()) {
    return !has_session || mcp::find_revision(json::as_string(named).value_or("")).value_or(mcp::modern) == mcp::modern;
  }
  return false;
}

void reject_unreadable(const Visit& visit, const mcp::Unreadable& fault) {
  const char* kind = fault.code == mcp::code::parse_error ? "Parse error" : "Invalid request";
  reject(visit.exchange, 400, mcp::Reply::error(fault.code, fmt::format("{}: {}", kind, fault.reason)), fault.id);
}

}  // namespace

Endpoint::Endpoint(store::Store& store, gateway::Snapshots& snapshots, gateway::Gateway& gateway, OAuthRoutes& oauth,
                   const install::Publications& publications, Options options)
    : snapshots_(snapshots),
      gateway_(gateway),
      oauth_(oauth),
      publications_(publications),
      options_(std::move(options)),
      announcer_(snapshots, gateway),
      sessions_(store, snapshots, options_.node, [&gateway](const std::string& key) { gateway.end_session(key); }),
      modern_(gateway, announcer_),
      legacy_(gateway, snapshots, sessions_, announcer_) {}

Task<> Endpoint::handle(http::Exchange& exchange) {
  const std::string& path = exchange.request().path;
  if (auto route = route_of(path))
    co_return co_await admit(exchange, std::move(route->scope), std::move(route->profile));

  if (path.starts_with("/oauth/")) co_return co_await oauth_.handle(exchange);
  if (path == "/v0.1/servers" || path.starts_with("/v0.1/servers/")) co_return co_await read_registry(exchange);
  const bool has_sign_on = !snapshots_.current()->settings.oidc_issuer.empty();
  if (has_sign_on && path.starts_with(OAuthRoutes::metadata_path)) {
    const std::string resource = path.substr(OAuthRoutes::metadata_path.size());
    if (resource.empty() || (resource.starts_with('/') && is_made_of(resource, "/-") && route_of(resource)))
      co_return oauth_.describe_resource(exchange, resource);
  }
  if (path == "/.well-known/mcphub" && admin_port_ != 0)
    co_return exchange.respond(
        200, {{"Content-Type", "application/json"}},
        json::Object{{"adminPort", std::to_string(admin_port_)}, {"signOn", has_sign_on ? "true" : ""}}.text());
  exchange.respond(404, {{"Content-Type", "text/plain"}}, "Not found. The MCP endpoint is /mcp.\n");
}

Task<> Endpoint::admit(http::Exchange& exchange, std::string scope, std::string profile) {
  Visit visit{.exchange = exchange, .snapshot = snapshots_.current(), .scope = std::move(scope)};
  const http::Request& request = exchange.request();
  if (auto refusal = check_site(request)) co_return reject(exchange, 403, *refusal);

  const auto authorization = request.header("authorization");
  auto caller = visit.snapshot->accounts.authenticate(authorization.value_or(""));
  if (!caller && options_.no_auth) caller = visit.snapshot->accounts.owner_as("no-auth", false);
  // The hub's own tokens have no dots.
  if (const auto words = caller ? std::vector<std::string>() : split(authorization.value_or(""), ' ');
      words.size() == 2 && equal_ignoring_case(words[0], "bearer") && words[1].contains('.') &&
      !visit.snapshot->settings.oidc_issuer.empty()) {
    caller = co_await oauth_.sign_on().authenticate(words[1], request.path);
    visit.snapshot = snapshots_.current();
  }
  if (!caller) co_return co_await turn_away(exchange, caller.error());
  visit.caller = std::move(*caller);
  visit.caller.profile = std::move(profile);
  co_await serve_mcp(visit);
}

Task<> Endpoint::slow_down(const http::Exchange& exchange) {
  co_await sleep_for(throttle_.note_failure(exchange.peer(), Clock::now()), exchange.disconnected());
}

std::optional<std::string> Endpoint::check_site(const http::Request& request) const {
  return endpoint::check_site(request, snapshots_.current()->settings, options_.port, options_.has_tls);
}

Task<> Endpoint::turn_away(http::Exchange& exchange, Error why) {
  const std::string reason = why.hint.empty() ? why.text() : fmt::format("{}; {}", why.text(), why.hint);
  if (why.code == ErrorCode::denied) co_return reject(exchange, 403, "Forbidden: " + reason);
  if (why.code != ErrorCode::unauthenticated)
    co_return reject(exchange, 503, "Unavailable: " + why.message, {}, {{"Retry-After", "5"}});
  const bool had_token = exchange.request().header("authorization").has_value();
  if (had_token) co_await slow_down(exchange);
  reject(exchange, 401, "Unauthorized: " + reason, {},
         {{"WWW-Authenticate", oauth_.challenge(exchange.request().path, had_token)}});
}

Task<> Endpoint::read_registry(http::Exchange& exchange) {
  const gateway::Snapshot& snapshot = *snapshots_.current();
  const std::string credential = registry_credential(exchange.request());
  const bool may_read = snapshot.settings.registry_access == store::HubSettings::RegistryAccess::open ||
                        snapshot.accounts.authenticate(credential);
  if (!may_read && !credential.empty()) co_await slow_down(exchange);
  serve_registry(exchange, publications_, may_read);
}

Task<> Endpoint::relay(http::Exchange& exchange, identity::Caller caller, std::string scope, std::string bridge) {
  Visit visit{exchange, snapshots_.current(), std::move(caller), std::move(scope), std::move(bridge), true};
  if (exchange.request().method != "GET") co_return co_await serve_mcp(visit);

  const bool has_session = visit.header("mcp-session-id").has_value();
  if (has_session) {
    co_await serve_mcp(visit);
  } else {
    Known known;
    Mailbox unused;
    visit.snapshot.reset();
    co_await announcer_.announce(visit, {}, known, unused, {});
  }
  // A bridge outlives a restart of the hub, and its session with it.
  if (gateway_.is_draining() || !exchange.disconnected().stop_requested()) co_return;
  if (has_session) co_return co_await legacy_.end_session(visit);
  gateway_.end_session(visit.session);
}

Task<> Endpoint::serve_mcp(Visit& visit) {
  http::Exchange& exchange = visit.exchange;
  const http::Request& request = exchange.request();
  if (auto fresh = gateway_.check_fresh(); !fresh)
    co_return reject(exchange, 503, "Unavailable: " + fresh.error().message, {}, {{"Retry-After", "5"}});
  if (const std::string& profile = visit.caller.profile;
      !profile.empty() && !visit.snapshot->profiles.contains(profile))
    co_return reject(exchange, 404, "Not found: " + policy::no_such_profile(profile).message);
  if (!visit.scope.empty() && visit.view().servers().empty())
    co_return reject(exchange, 404, fmt::format("Not found: there is no server named '{}'", excerpt(visit.scope)));

  if (request.method == "POST") co_return co_await post(visit);
  if (may_forward(visit) && co_await forward(visit, {})) co_return;
  const bool modern =
      !visit.header("mcp-session-id") && visit.header("mcp-protocol-version") == mcp::name_of(mcp::modern);
  if (request.method == "GET" && !modern) co_return co_await legacy_.open_stream(visit);
  if (request.method == "DELETE" && !modern) co_return co_await legacy_.end_session(visit);
  reject(exchange, 405, "Method not allowed", {}, {{"Allow", modern ? "POST" : "GET, POST, DELETE"}});
}

Task<> Endpoint::post(Visit& visit) {
  if (!visit.exchange.request().has_json()) {
    co_return reject(visit.exchange, 415, "Unsupported media type: the Content-Type must be application/json");
  }
  const size_t limit = visit.snapshot->settings.max_message;
  auto body = co_await visit.exchange.read_body(limit);
  if (!body && body.error() == http::Exchange::BodyError::too_large) {
    co_return reject(visit.exchange, 413,
                     fmt::format("Too large: the body is over the limit of {} (max-message)", format_size(limit)));
  }
  if (!body) co_return reject(visit.exchange, 400, "Bad request: the body was cut short, or its chunks are malformed");

  // A body can take as long to arrive as its sender likes.
  visit.snapshot = snapshots_.current();
  if (!visit.snapshot->accounts.still_admits(visit.caller))
    co_return reject(visit.exchange, 401, "Unauthorized: the token has ended");
  erase_bom(*body);
  if (may_forward(visit) && co_await forward(visit, *body)) co_return;
  if (json::is_array(trim(*body))) co_return co_await post_batch(visit, std::move(*body));

  auto message = mcp::read_message(std::exchange(*body, {}), mcp::Sender::host, visit.snapshot->settings.max_depth);
  if (!message) co_return reject_unreadable(visit, message.error());
  co_await (is_modern(visit, *message) ? modern_.post(visit, std::move(*message))
                                       : legacy_.post(visit, std::move(*message)));
}

Task<> Endpoint::post_batch(Visit& visit, std::string body) {
  const store::HubSettings& settings = visit.snapshot->settings;
  if (auto flaw = json::check(body, {settings.max_depth})) {
    co_return reject_unreadable(
        visit, {flaw->kind == json::Flaw::syntax ? mcp::code::parse_error : mcp::code::invalid_request, flaw->message});
  }
  const auto texts = json::elements(trim(body));
  if (texts.empty() || texts.size() > settings.max_calls || !visit.header("mcp-session-id")) {
    co_return reject(
        visit.exchange, 400,
        fmt::format("Invalid request: a batch needs a 2025-03-26 session, and 1 to {} messages", settings.max_calls));
  }
  std::vector<mcp::Message> messages;
  for (std::string_view text : texts) {
    auto message = mcp::read_message(text, mcp::Sender::host, settings.max_depth);
    if (!message) co_return reject_unreadable(visit, message.error());
    messages.push_back(std::move(*message));
  }
  co_await legacy_.post_batch(visit, std::move(messages));
}

Task<> Endpoint::stop() {
  co_await announcer_.close();
  co_await sessions_.stop();
}

}  // namespace mcphub::endpoint
