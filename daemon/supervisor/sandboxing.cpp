#include "daemon/supervisor/sandboxing.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/net/url.h"

namespace mcphub::supervisor {

bool is_sandboxed(const store::v1::Server& server) {
  return server.grants().sandbox() && !server.has_container() && !server.has_remote();
}

process::Forbidden forbidden_to(const store::v1::Grants& grants, const Home& home) {
  return {home.root(), {user_directory(), grants.user_home()}};
}

Result<> settle_grants(store::v1::Server& server, const Home& home) {
  store::v1::Grants& grants = *server.mutable_grants();
  const process::Forbidden forbidden = forbidden_to(grants, home);
  const auto known = std::exchange(*grants.mutable_targets(), {});
  for (const auto* paths : {&grants.read(), &grants.write()}) {
    for (const std::string& path : *paths) {
      if (auto allowed = forbidden.check(path); !allowed) return allowed;
      (*grants.mutable_targets())[path] =
          known.contains(path) ? known.at(path) : valid_utf8(process::real_path(path).native());
    }
  }
  // The script of `node server.js`. It is settled once, for a server that may write beside it could make it a link.
  if (!grants.has_script() && !server.has_package() && server.command().argv_size() > 1) {
    const fs::path script =
        (fs::path(server.command().directory()) / shown(server.command().argv(1))).lexically_normal();
    const bool is_granted = std::ranges::any_of(grants.targets(), [&](const auto& grant) {
      return process::lies_in(script, grant.first) || process::lies_in(process::real_path(script), grant.second);
    });
    std::error_code ignored;
    grants.set_script(!is_granted && fs::is_regular_file(script, ignored) && forbidden.check(script) ? script.string()
                                                                                                     : "");
  }
  if (const std::string& script = grants.script(); !script.empty())
    (*grants.mutable_targets())[script] =
        known.contains(script) ? known.at(script) : valid_utf8(process::real_path(script).native());
  return {};
}

Result<process::Command> sandboxed(process::Command command, const store::v1::Server& server,
                                   const store::ServerSettings& settings, const Home& home, const fs::path& data) {
  const store::v1::Grants& grants = server.grants();
  // Whoever may write beside a granted path could otherwise point it at anything.
  for (const auto& [path, target] : grants.targets()) {
    if (valid_utf8(process::real_path(path).native()) == target) continue;
    return fail(ErrorCode::failed, fmt::format("its grant {} now leads elsewhere through a link", excerpt(path)), {},
                fmt::format("if that is right, grant it again with mcphub grant {}", server.name()));
  }
  process::Confinement confinement{.forbidden = forbidden_to(grants, home),
                                   .data = data,
                                   .read = {grants.read().begin(), grants.read().end()},
                                   .write = {grants.write().begin(), grants.write().end()},
                                   .net = grants.net(),
                                   .max_memory = settings.max_memory,
                                   .max_processes = settings.max_processes};
  if (server.has_package()) {
    confinement.package = home.packages() / server.package().folder();
    if (!server.package().interpreter().empty()) confinement.runtimes.emplace_back(server.package().interpreter());
    if (const auto node =
            process::find_program({{"node"}, {{"PATH", process::search_path(server.command().search_path())}}});
        node && server.package().kind() == "npm")
      confinement.runtimes.push_back(*node);
  }
  if (!grants.script().empty()) confinement.read.emplace_back(grants.script());
  if (const auto url = net::parse_url(server.listener().url()))
    confinement.listening_port = parse_count(url->origin.substr(url->origin.rfind(':') + 1)).value_or(80);
  command.environment.erase("TMPDIR");
  if (server.command().environment().contains("TMPDIR"))
    command.environment["TMPDIR"] = server.command().environment().at("TMPDIR");
  return process::confine(std::move(command), confinement);
}

}  // namespace mcphub::supervisor
