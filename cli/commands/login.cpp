#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>
#include <set>
#include "cli/command.h"
#include "cli/fetching.h"
#include "cli/hosts/connections.h"
#include "cli/local_files.h"
#include "cli/output.h"
#include "cli/sign_on.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"
#include "common/mcp/naming.h"
#include "mcphub/v1/reports.pb.h"

namespace mcphub::cli {
namespace {

/// From what the hub says at its HTTP address. One that does not say may be the admin API itself.
Result<std::string> find_admin_address(const net::Url& url, const Result<std::string>& answer) {
  if (!answer && !answer.error().hint.empty()) return fail(answer.error().within("could not log in to " + url.origin));
  const auto port =
      answer && !json::check(*answer) ? json::as_integer(json::get(trim(*answer), "adminPort")) : std::nullopt;
  if (port) return fmt::format("{}:{}", url.host, *port);
  if (answer && answer->contains("MCP endpoint"))
    return fail(ErrorCode::failed, "the hub's admin API is closed to other machines", {},
                "its admin has to set admin-listen, and restart it");
  return url.origin.substr(url.origin.find("://") + 3);
}

/// The one that is given, or else one from single sign-on if the hub has that.
Result<std::string> obtain_token(const Invocation& invocation, const net::Url& url, const std::string& ca,
                                 const Result<std::string>& answer) {
  const bool is_offered = answer && !json::check(*answer) && json::get(trim(*answer), "signOn") == "true";
  const bool is_asked_for = invocation.has("--browser") || invocation.has("--print-url");
  if (is_asked_for && invocation.has("--with-token"))
    return fail(ErrorCode::invalid, "--with-token does not go with --browser or --print-url");
  if (is_asked_for && !is_offered)
    return fail(ErrorCode::failed, "the hub has no single sign-on", {}, "ask its admin for a token");
  const bool may_sign_on = is_offered && !invocation.has("--with-token");
  const auto given = is_asked_for || (may_sign_on && isatty(STDIN_FILENO) != 0) ? "" : invocation.read_hidden("Token");
  return given && given->empty() && may_sign_on ? sign_on(invocation, url, ca) : given;
}

Result<> log_in(const Invocation& invocation) {
  Login login;
  login.set_name(invocation.get("--as"));
  if (!mcp::check_server_name(login.name()))
    return fail(ErrorCode::invalid, fmt::format("'{}' cannot be a hub's name", excerpt(login.name())),
                "a name is up to 64 lower-case letters, digits and -");
  const std::string typed(trim(invocation.get("URL")));
  const auto url = net::parse_url(typed.contains("://") ? typed : "https://" + typed);
  if (!url) return fail(url.error());
  const auto admin = net::parse_url("http://" + invocation.get("--admin"));
  if (!url->is_secure() && (!url->is_loopback() || (invocation.has("--admin") && (!admin || !admin->is_loopback()))))
    return fail(ErrorCode::invalid, "a hub on another machine needs https",
                "the token would cross the network in the clear");
  const auto ca = read_ca(invocation);
  if (!ca) return fail(ca.error());
  const auto answer = fetch({.url = *net::resolve_url(*url, "/.well-known/mcphub"), .path = {.ca = *ca}}, 4096);
  const auto address = invocation.has("--admin") ? invocation.get("--admin") : find_admin_address(*url, answer);
  const auto token = address ? obtain_token(invocation, *url, *ca, answer) : address;
  if (!token) return fail(token.error());
  if (!is_made_of(trim(*token), "._-"))
    return fail(ErrorCode::failed, "that is not a token", {},
                "an admin makes one with mcphub token create CLIENT --user YOU --scope api");
  login.set_url(url->origin);
  login.set_ca(*ca);
  login.set_admin_address(*address);
  login.set_token(std::string(trim(*token)));

  v1::PingResponse hub;
  auto done = HubClient(invocation.client.home(), login).call(v1::PingRequest(), hub);
  login.set_user(hub.user());
  if (done) done = save_login(invocation.client.home(), login);
  if (!done) return done;
  if (invocation.has("--json")) {
    print_json(hub);
  } else {
    print(fmt::format("Logged in to {} at {} as {} ({})", login.name(), login.url(), hub.user(), hub.role()));
    note(fmt::format("To point your hosts at it: mcphub connect --all --hub {}", login.name()));
  }
  return {};
}

v1::HubsReport known_hubs(const Home& home) {
  v1::HubsReport report;
  for (const std::string& name : login_names(home)) {
    const auto login = read_login(home, name);
    if (!login) warn(login.error().text());
    v1::HubsReport::Hub& hub = *report.add_hubs();
    hub.set_name(valid_utf8(name));
    hub.set_url(login ? login->url() : "");
    hub.set_user(login ? login->user() : "");
  }
  return report;
}

Result<> log_out(const Invocation& invocation) {
  const Home& home = invocation.client.home();
  const std::string name = invocation.get("HUB");
  if (auto done = forget_login(home, name); !done) return done;
  std::set<std::string> hosts;
  for (const Result<Connection>& connection : all_connections(home)) {
    if (connection && connection->hub() == name) hosts.insert(connection->host());
  }
  invocation.has("--json") ? print_json(known_hubs(home))
                           : print("Logged out of " + name + ". The token holds until it is revoked.");
  if (!hosts.empty())
    warn(fmt::format("still connected to it: {}; to end that, log in again and run mcphub disconnect --all --hub {}",
                     fmt::join(hosts, ", "), name));
  return {};
}

Result<> list_hubs(const Invocation& invocation) {
  const v1::HubsReport report = known_hubs(invocation.client.home());
  std::vector<std::vector<std::string>> rows{{"HUB", "USER", "URL"}};
  for (const v1::HubsReport::Hub& hub : report.hubs()) rows.push_back({hub.name(), hub.user(), hub.url()});
  if (invocation.has("--json")) {
    print_json(report);
  } else {
    report.hubs().empty() ? note("You are logged in to no hub") : print_table(rows);
  }
  return {};
}

}  // namespace

std::vector<Command> login_commands() {
  return {
      {"login",
       "Adds a team's hub, by its single sign-on or with a token from a prompt or standard input",
       "mcphub login https://hub.example.com --as team",
       {{"URL", "The hub's address", "", Parameter::required},
        {"--as", "Its name here, for --hub", "NAME", Parameter::required},
        {"--ca", "Certificates in PEM to trust for it", "FILE"},
        {"--admin", "Where its admin API is, if a proxy has moved that", "HOST:PORT"},
        {"--browser", "Signs on in the browser, whatever is on standard input"},
        {"--print-url", "The same, but prints the link in place of opening it"},
        {"--with-token", "Asks for a token, though the hub has single sign-on"}},
       log_in},
      {"logout", "Forgets a team's hub", "mcphub logout team", {{"HUB", "Its name", "", Parameter::required}}, log_out},
      {"hubs", "Lists the hubs that you have logged in to", "mcphub hubs", {}, list_hubs}};
}

}  // namespace mcphub::cli
