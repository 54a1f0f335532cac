#include "daemon/install/server_checks.h"

#include <fmt/format.h>

#include <algorithm>

#include <set>
#include "common/base/files.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/naming.h"
#include "common/process/net_grant.h"
#include "daemon/supervisor/launch.h"

namespace mcphub::install {
namespace {

Result<> check_grants(const store::v1::Grants& grants) {
  for (const auto* paths : {&grants.read(), &grants.write()}) {
    for (const std::string& path : *paths) {
      if (!path.starts_with('/') || path.contains('\0'))
        return fail(ErrorCode::invalid, fmt::format("the granted path '{}' is not absolute", excerpt(path)));
    }
  }
  if (auto net = process::NetGrant::parse(grants.net()); !net) return fail(net.error());
  return {};
}

Result<> check_remote(const store::v1::Remote& remote) {
  static const std::set<std::string> own{
      "accept",        "connection", "content-length",       "content-type",   "expect",           "mcp-method",
      "last-event-id", "mcp-name",   "mcp-protocol-version", "mcp-session-id", "transfer-encoding"};
  for (const auto& header : remote.headers()) {
    // A name that is none may be a credential in the wrong place, so it is not shown.
    if (!is_token(header.name()))
      return fail(ErrorCode::invalid, "a header's name is not valid", {}, "write --header 'Name: value'");
    if (const std::string name = to_lower(header.name()); own.contains(name) || name.starts_with("mcp-param-"))
      return fail(ErrorCode::invalid, fmt::format("the header {} is the hub's own to set", header.name()));
  }
  if (!remote.ca().empty() && !remote.ca().contains("-----BEGIN CERTIFICATE-----"))
    return fail(ErrorCode::invalid, "the CA file holds no certificate in PEM form");
  const std::string scheme = remote.proxy().substr(0, remote.proxy().find("://"));
  static const std::set<std::string> proxy_schemes{"http", "https", "socks5", "socks5h"};
  if (!remote.proxy().empty() && remote.proxy() != "none" &&
      (!proxy_schemes.contains(scheme) || scheme == remote.proxy()))
    return fail(ErrorCode::invalid, "the proxy is not valid", {},
                "--proxy takes none, or an http, https, socks5 or socks5h URL");
  return {};
}

}  // namespace

Result<> check_server(const supervisor::ServerSpec& spec, const ApprovedSources& approved) {
  const auto filled = supervisor::fill_in(spec, {{std::string(placeholder::port), "1"}});
  if (!filled) return fail(filled.error());
  const store::v1::Server& server = *filled;
  if (auto named = mcp::check_server_name(server.name()); !named) return named;
  if (!server.has_origin() && (server.has_remote() || !server.command().argv().empty())) {
    if (auto is_approved = approved.check(server); !is_approved) return is_approved;
  }
  const store::v1::Command& command = server.command();
  if (server.has_remote()) {
    if (command.argv().empty() && command.environment().empty()) return check_remote(server.remote());
    return fail(ErrorCode::invalid, "a remote server has no command and no environment", {},
                "give it credentials with --header");
  }
  if (!server.has_package() && (command.argv().empty() || command.argv(0).empty())) {
    return fail(ErrorCode::invalid, "the server has no command", {}, "mcphub add NAME -- COMMAND ARGS");
  }
  auto has_nul = [](const std::string& word) { return word.contains('\0'); };
  if (std::ranges::any_of(command.argv(), has_nul) || std::ranges::any_of(server.container().arguments(), has_nul)) {
    return fail(ErrorCode::invalid, "an argument holds a NUL character");
  }
  for (const auto& [name, value] : command.environment()) {
    if (name.empty() || name.contains('=') || name.contains('\0') || value.contains('\0')) {
      return fail(ErrorCode::invalid, fmt::format("'{}' cannot be set as an environment variable", excerpt(name)));
    }
  }
  if (!command.directory().empty() && !command.directory().starts_with('/')) {
    return fail(ErrorCode::invalid, fmt::format("the directory '{}' is not absolute", excerpt(command.directory())));
  }
  if (auto checked = check_remote(server.listener()); !checked) return checked;
  return check_grants(server.grants());
}

}  // namespace mcphub::install
