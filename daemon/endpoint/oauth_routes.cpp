#include "daemon/endpoint/oauth_routes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/oauth/console_sessions.h"

namespace mcphub::endpoint {
namespace {

std::string as_html(std::string_view text) {
  std::string html;
  for (const char c : printable(text))
    html += std::string_view("<>&\"'").contains(c) ? fmt::format("&#{};", int{c}) : std::string(1, c);
  return html;
}

/// The address of such a page holds a code, which no cache and no other site is to get.
http::Headers private_headers(std::string name, std::string value) {
  return {{std::move(name), std::move(value)},
          {"Cache-Control", "no-store"},
          {"Referrer-Policy", "no-referrer"},
          {"X-Content-Type-Options", "nosniff"},
          {"Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"}};
}

void show_page(http::Exchange& exchange, int status, std::string_view title, std::string_view text,
               std::string_view command = {}) {
  exchange.respond(status, private_headers("Content-Type", "text/html; charset=utf-8"),
                   fmt::format(R"(<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width">
<meta name="color-scheme" content="light dark">
<title>{0} - mcphub</title>
<body style="font: 1rem/1.5 system-ui, sans-serif; max-width: 40rem; margin: 15vh auto; padding: 0 1rem">
<h1>{0}</h1>
<p>{1}</p>
<pre style="white-space: pre-wrap; user-select: all">{2}</pre>
)",
                               as_html(title), as_html(text), as_html(command)));
}

/// Whether a host gets a refresh token is between it and the provider.
std::vector<std::string> scopes_of_the_hub(const store::HubSettings& settings) {
  std::vector<std::string> scopes = split(settings.oidc_scopes, ' ');
  std::erase(scopes, "offline_access");
  return scopes;
}

void show_failure(http::Exchange& exchange, const Error& error) {
  show_page(exchange, error.code == ErrorCode::unavailable ? 503 : 400, "The login failed",
            fmt::format("Cause: {}.{}", error.text(), error.hint.empty() ? "" : " Hint: " + error.hint + "."));
}

void send_on(http::Exchange& exchange, const std::string& url) {
  exchange.respond(302, private_headers("Location", url), {});
}

/// To the console, or to where `mcphub login` waits. That is on the browser's own machine, so a link that was passed on
/// gets its sender nothing.
void send_to_login(http::Exchange& exchange, const oauth::Parts& parts, const oauth::BrowserLogin::State& state,
                   const Result<std::string>& code) {
  const Error error = code ? Error() : code.error();
  const mcp::Form answer{
      {{"state", state.state()}, {"code", code.value_or("")}, {"error", error.text()}, {"hint", error.hint}}};
  send_on(exchange, state.console() ? oauth::console_sign_in_url(parts, answer.text())
                                    : answer.added_to(fmt::format("http://127.0.0.1:{}/", state.port())));
}

}  // namespace

void OAuthRoutes::describe_resource(http::Exchange& exchange, std::string_view path) const {
  const store::HubSettings& settings = parts_.snapshots.current()->settings;
  std::vector<std::string> scopes = scopes_of_the_hub(settings);
  for (std::string& scope : scopes) scope = json::quote(scope);
  exchange.respond(200, {{"Content-Type", "application/json"}},
                   json::Object{{"resource", json::quote(parts_.origin() + std::string(path))},
                                {"resource_name", R"("mcphub")"},
                                {"authorization_servers", json::array({json::quote(settings.oidc_issuer)})},
                                {"bearer_methods_supported", R"(["header"])"},
                                {"scopes_supported", scopes.empty() ? "" : json::array(scopes)}}
                       .text());
}

std::string OAuthRoutes::challenge(std::string_view path, bool had_token) const {
  const store::HubSettings& settings = parts_.snapshots.current()->settings;
  std::string text = had_token ? R"(Bearer realm="mcphub", error="invalid_token")" : R"(Bearer realm="mcphub")";
  if (settings.oidc_issuer.empty()) return text;
  text += fmt::format(R"(, resource_metadata="{}{}{}")", parts_.origin(), metadata_path,
                      is_made_of(path, "/-") ? path : "/mcp");
  const auto scopes = scopes_of_the_hub(settings);
  return scopes.empty() ? text : fmt::format(R"({}, scope="{}")", text, fmt::join(scopes, " "));
}

Task<> OAuthRoutes::handle(http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  const std::string route = request.method + " " + request.path;
  if (route == "GET /oauth/callback") co_return co_await come_back(exchange, mcp::Form::parse(request.query));
  if (route == "GET /oauth/login") co_return co_await begin_login(exchange, mcp::Form::parse(request.query));
  if (route == "POST /oauth/token") co_return co_await give_token(exchange);
  if (route != "GET /oauth/client.json")
    co_return exchange.respond(404, {{"Content-Type", "text/plain"}}, "Not found.\n");
  exchange.respond(200, {{"Content-Type", "application/json"}},
                   oauth::client_metadata(parts_, parts_.origin() + request.path).text());
}

Task<> OAuthRoutes::begin_login(http::Exchange& exchange, mcp::Form query) {
  const uint64_t port = parse_count(query.get("port")).value_or(0);
  auto is_fit = [](const std::string& text) { return is_made_of(text, "-_") && text.size() <= 64; };
  oauth::BrowserLogin::State state;
  if (const std::string verifier = query.get("console"); is_fit(verifier) && verifier.size() >= 32) {
    // The provider sends the browser back to the hub's one origin, and only a tab of that origin can finish.
    const auto from = net::parse_url(query.get("from"));
    if (from && from->origin != net::parse_url(parts_.origin()).value_or(*from).origin)
      co_return send_on(exchange, oauth::console_sign_in_url(parts_, {}));
    state.set_console(true);
    state.set_challenge(verifier);
  } else if (port >= 1024 && port <= UINT16_MAX && is_fit(query.get("challenge")) && is_fit(query.get("state"))) {
    state.set_port(port);
    state.set_challenge(query.get("challenge"));
    state.set_state(query.get("state"));
  } else {
    co_return show_failure(exchange, {ErrorCode::invalid, "this is not a link of mcphub login"});
  }
  const auto link = co_await login_.begin(state);
  link ? send_on(exchange, *link) : send_to_login(exchange, parts_, state, link);
}

Task<> OAuthRoutes::come_back(http::Exchange& exchange, mcp::Form answer) {
  if (auto state = login_.state_of(answer))
    co_return co_await come_back_signed_on(exchange, std::move(*state), std::move(answer));
  auto progress = co_await authorizer_.finish(std::move(answer));
  const identity::Accounts& accounts = parts_.snapshots.current()->accounts;
  const auto user = progress && !progress->code.empty() ? accounts.users.find(progress->user) : accounts.users.end();
  if (user == accounts.users.end() || !accounts.admits_by_sign_on(user->second))
    co_return co_await show_progress(exchange, std::move(progress));

  oauth::BrowserLogin::State state;
  state.set_confirms(progress->code);
  const auto link = co_await login_.begin(state);
  if (link) co_return send_on(exchange, *link);
  co_await show_progress(exchange, std::move(progress));
}

Task<> OAuthRoutes::come_back_signed_on(http::Exchange& exchange, oauth::BrowserLogin::State state, mcp::Form answer) {
  const auto user = co_await login_.finish(state, std::move(answer));
  if (!state.confirms().empty())
    co_return co_await show_progress(exchange,
                                     user ? co_await authorizer_.confirm(state.confirms(), *user) : fail(user.error()));

  const auto code = user ? co_await login_.issue_code(state, *user) : user;

  send_to_login(exchange, parts_, state, code);
}

Task<> OAuthRoutes::show_progress(http::Exchange& exchange, Result<oauth::Authorizer::Progress> progress) {
  if (!progress) co_return show_failure(exchange, progress.error());
  const auto& [user, server, code, warning] = *progress;
  if (!code.empty())
    co_return show_page(
        exchange, 200, "One more step",
        fmt::format("This gives the hub's user {0} your account at {1}. If you are not {0}, close this page and show "
                    "it to nobody. If you are, run this, with --hub and your name for the hub if it is a team's:",
                    user, server),
        fmt::format("mcphub authorize {} --code {}", server, code));

  show_page(exchange, 200, "Authorized " + server,
            warning.empty() ? fmt::format("The hub's user {} can now use it. You can close this page.", user)
                            : fmt::format("The login is stored, but the server did not list its tools: {}.", warning));
}

Task<> OAuthRoutes::give_token(http::Exchange& exchange) {
  const mcp::Form form = mcp::Form::parse((co_await exchange.read_body(4096)).value_or(""));
  const auto token = co_await login_.redeem(form.get("code"), form.get("code_verifier"));
  exchange.respond(
      token ? 200 : 400, private_headers("Content-Type", "application/json"),
      (token ? json::Object{{"access_token", json::quote(*token)}, {"token_type", R"("Bearer")"}}
             : json::Object{{"error", R"("invalid_grant")"}, {"error_description", json::quote(token.error().text())}})
          .text());
}

}  // namespace mcphub::endpoint
