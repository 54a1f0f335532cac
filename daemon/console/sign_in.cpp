#include "daemon/console/sign_in.h"

#include <fmt/format.h>
#include "common/base/text.h"
#include "daemon/console/json_form.h"
#include "daemon/oauth/console_sessions.h"

namespace mcphub::console {
namespace {

constexpr size_t proof_size = 32;

/// By the port that the browser sees, so that two hubs on one host keep apart.
std::string cookie_name(const http::Request& request) {
  const std::string_view host = request.header("host").value_or("");
  const std::string_view port = host.substr(host.rfind(':') + 1);
  const bool has_port =
      host.contains(':') && port.size() <= 5 && port.find_first_not_of("0123456789") == std::string_view::npos;
  return has_port ? fmt::format("mcphub_{}", port) : "mcphub";
}

http::Headers set_cookie(const admin::Hub& hub, const http::Request& request, std::string_view value, int64_t seconds) {
  // Where a proxy ends TLS, the same hub may also be opened at its own address.
  const bool is_secure =
      hub.certificates.current() || request.header("origin").value_or(hub.oauth.origin()).starts_with("https:");
  return {{"Set-Cookie", fmt::format("{}={}; Path=/; Max-Age={}; HttpOnly; SameSite=Strict{}", cookie_name(request),
                                     value, seconds, is_secure ? "; Secure" : "")}};
}

Result<identity::Caller> session_of(const admin::Hub& hub, const http::Request& request) {
  Result<identity::Caller> caller = fail(ErrorCode::unauthenticated, "you are not signed in", {},
                                         "run mcphub console, or send a token as Authorization: Bearer TOKEN");
  const std::string_view proof = request.header("x-mcphub-proof").value_or("");
  const std::string start = cookie_name(request) + "=";
  // Another server on this host can set a cookie of the same name.
  for (const std::string& cookie : split(request.header("cookie").value_or(""), ';')) {
    if (!caller && proof.size() == proof_size && cookie.starts_with(start))
      caller = hub.snapshots.current()->accounts.authenticate_session(cookie.substr(start.size()).append(proof));
  }
  return caller;
}

Task<Result<oauth::ConsoleTicket>> ticket_in(admin::Hub& hub, json::Object body, std::string present_user) {
  if (body.has("token") == body.has("code")) co_return fail(ErrorCode::invalid, "give either a token or a code");
  if (body.has("code"))
    co_return co_await oauth::redeem_console_code(hub.oauth, body.string("code"), body.string("verifier"),
                                                  std::move(present_user));
  const identity::Accounts& accounts = hub.snapshots.current()->accounts;
  const auto caller = accounts.authenticate("Bearer " + body.string("token"));
  constexpr const char* hint = "make one with mcphub token create CLIENT --scope api";
  if (!caller) co_return fail(caller.error().code, caller.error().message, {}, hint);
  if (!caller->api) co_return fail(ErrorCode::denied, "this token reaches only MCP", {}, hint);
  co_return oauth::console_ticket_for(accounts, *caller);
}

Task<> sign_in(admin::Hub& hub, http::Exchange& exchange) {
  const auto body = co_await read_json_body(exchange, 4096);
  if (!body) co_return;
  const identity::Caller present = session_of(hub, exchange.request()).value_or(identity::Caller());
  const auto ticket = co_await ticket_in(hub, json::Object(*body), present.user);

  const auto session =
      ticket ? co_await oauth::begin_console_session(hub.oauth, *ticket, present.credential) : fail(ticket.error());
  if (!session) {
    if (session.error().code == ErrorCode::unauthenticated) co_await hub.endpoint.slow_down(exchange);
    co_return respond_error(exchange, session.error());
  }
  const std::string_view secret = session->secret;
  const size_t cut = secret.size() - proof_size;
  respond_json(
      exchange, json::Object{{"proof", json::quote(secret.substr(cut))}, {"user", json::quote(ticket->user())}}.text(),
      set_cookie(hub, exchange.request(), secret.substr(0, cut), (session->expires_ms - unix_millis()) / 1000 + 1));
}

Task<> sign_out(admin::Hub& hub, http::Exchange& exchange) {
  const auto caller = session_of(hub, exchange.request());
  const auto done = caller ? co_await oauth::end_console_session(hub.oauth, caller->credential) : fail(caller.error());
  done ? respond_json(exchange, "{}", set_cookie(hub, exchange.request(), "", 0))
       : respond_error(exchange, done.error());
}

}  // namespace

Task<Result<identity::Caller>> identify(admin::Hub& hub, const http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  const auto authorization = request.header("authorization");
  // A proxy in front may have the browser add an Authorization of its own.
  auto caller = session_of(hub, request);
  if (!caller && authorization) caller = hub.snapshots.current()->accounts.authenticate(*authorization);
  if (!caller && caller.error().code == ErrorCode::unauthenticated &&
      (authorization || request.header("x-mcphub-proof")))
    co_await hub.endpoint.slow_down(exchange);
  co_return caller;
}

Task<> serve_session(admin::Hub& hub, http::Exchange& exchange) {
  const std::string& method = exchange.request().method;
  if (method == "POST") co_return co_await sign_in(hub, exchange);
  if (method == "DELETE") co_return co_await sign_out(hub, exchange);
  if (method != "GET")
    co_return respond_error(exchange, {ErrorCode::invalid, "this takes GET, POST or DELETE"}, 405,
                            {{"Allow", "GET, POST, DELETE"}});
  respond_json(exchange,
               hub.snapshots.current()->settings.oidc_issuer.empty() ? R"({"signOn":false})" : R"({"signOn":true})");
}

}  // namespace mcphub::console
