#include "daemon/install/releases.h"

#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/placeholders.h"
#include "common/net/url.h"
#include "common/process/command.h"
#include "daemon/install/sources.h"

namespace mcphub::install {
namespace {

/// The text form has its maps in order, which the wire form has not.
std::string essence_of(store::v1::Server server) {
  server.mutable_command()->clear_search_path();
  server.mutable_container()->clear_engine_environment();
  const store::v1::Package& package = server.package();
  const bool is_named_by_hash = package.kind() == "oci" || package.kind() == "mcpb";
  return server.command().DebugString() + server.container().DebugString() + server.remote().DebugString() +
         server.listener().DebugString() + package.kind() + " " + package.name() + " " +
         (is_named_by_hash ? package.integrity() : package.version());
}

}  // namespace

std::string plan_id(const registry::Plan& plan) {
  return hex(sha256(essence_of(plan.server) + plan.server.package().version() + plan.server.grants().DebugString() +
                    plan.launch.program + " " + plan.launch.python + plan.launch.extras))
      .substr(0, 32);
}

bool is_same_release(const store::v1::Server& planned, const store::v1::Server& current) {
  // A registry withdraws by version, so another one counts even if it runs the same.
  if (planned.origin().registry() != registry::catalog_source &&
      planned.origin().manifest_version() != current.origin().manifest_version())
    return false;
  // The command of a bundle that is not unpacked is not known, but follows from its hash.
  if (planned.package().kind() == "mcpb" && planned.command().argv().empty())
    return planned.package().integrity() == current.package().integrity();
  return essence_of(planned) == essence_of(current);
}

std::string identity_of(const store::v1::Server& server) {
  const bool by_url = server.has_remote() || server.package().kind() == "mcpb";
  const std::string text = server.has_remote() ? shown(server.remote().url()) : server.package().name();
  if (const auto url = net::parse_url(text); by_url && url) {
    // On a forge the origin is everyone's, and what comes before the release says whose it is.
    const size_t end = std::min({text.find("/releases/"), text.find("/-/"), text.find("/raw/")});
    const size_t path = text.find('/', text.find("://") + 3);
    return url->origin +
           (server.has_remote() || end == std::string::npos || end < path ? "" : text.substr(path, end - path));
  }
  return server.has_remote() ? text : server.package().kind() + ":" + shown_source(text);
}

const std::string& version_of(const store::v1::Server& server) {
  return server.has_package() ? server.package().version() : server.origin().manifest_version();
}

registry::Circumstances inherit(const store::v1::Server& current, const store::v1::Server& changes) {
  registry::Circumstances circumstances;
  store::v1::Server& server = circumstances.server;
  server.set_name(current.name());
  *server.mutable_grants() = current.grants();
  *server.mutable_settings() = current.settings();
  server.mutable_command()->set_search_path(
      process::search_path(changes.command().search_path() + ":" + current.command().search_path()));
  store::v1::Origin& origin = *server.mutable_origin() = current.origin();
  if (!changes.origin().via().empty()) origin.set_via(changes.origin().via());
  if (!changes.origin().registry().empty()) origin.set_registry(changes.origin().registry());
  if (!changes.origin().headers().empty()) *origin.mutable_headers() = changes.origin().headers();

  *origin.mutable_inputs() = changes.origin().inputs();
  std::set<std::string> given;
  for (const auto& input : changes.origin().inputs()) given.insert(registry::input_key(input.key()));
  for (const auto& input : current.origin().inputs()) {
    if (given.contains(registry::input_key(input.key()))) {
      // A path's grant goes with the path.
      if (std::ranges::any_of(changes.origin().inputs(),
                              [&](const auto& other) { return other.value() == input.value(); }))
        continue;
      for (auto* paths : {server.mutable_grants()->mutable_read(), server.mutable_grants()->mutable_write()})
        paths->erase(std::remove(paths->begin(), paths->end(), shown(input.value())), paths->end());
      continue;
    }
    *origin.add_inputs() = input;
    circumstances.inherited_inputs.insert(registry::input_key(input.key()));
  }
  return circumstances;
}

}  // namespace mcphub::install
