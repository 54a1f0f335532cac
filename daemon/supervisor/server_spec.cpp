#include "daemon/supervisor/server_spec.h"
#include "daemon/upstream/remote.h"
#include "daemon/upstream/stdio_transport.h"

namespace mcphub::supervisor {

fs::path data_directory(const Home& home, std::string_view server, const InstanceKey& key) {
  // No user's name begins with '_' or holds a '+'.
  const std::string owner = key.user.empty() ? "_shared" : key.user;
  return home.data() / server / (key.session.empty() ? owner : owner + "+" + key.session);
}

namespace {

process::Command instance_command(const store::v1::Server& server, const Home& home, const fs::path& data) {
  const store::v1::Command& stored = server.command();
  process::Command command{.argv = {stored.argv().begin(), stored.argv().end()}, .directory = stored.directory()};
  if (server.has_package()) {
    command.argv.insert(command.argv.begin(), home.packages() / server.package().folder() / server.package().program());
  }
  if (command.directory.empty() || (stored.directory_is_optional() && !path_exists(command.directory)))
    command.directory = data;

  for (const auto& [name, value] : process::own_environment()) {
    if (name == "LANG" || name == "TZ" || name == "TMPDIR" || name.starts_with("LC_"))
      command.environment[name] = value;
  }
  if (std::string account = login_name(); !account.empty())
    command.environment["USER"] = command.environment["LOGNAME"] = account;
  command.environment["HOME"] = data;
  command.environment["PATH"] = process::search_path(stored.search_path());
  for (const auto& [name, value] : stored.environment()) command.environment[name] = value;
  return command;
}

upstream::Remote remote_of(const store::v1::Remote& stored) {
  // The URL was checked when the server was added.
  upstream::Remote remote{.url = net::parse_url(stored.url()).value_or(net::Url()),
                          .path = {stored.ca(), stored.proxy()}};
  for (const auto& header : stored.headers()) remote.headers.emplace_back(header.name(), header.value());
  return remote;
}

}  // namespace

std::vector<upstream::TransportFactory> transports_for(const store::v1::Server& server, const Home& home,
                                                       const InstanceKey& key,
                                                       const std::shared_ptr<const upstream::Limits>& limits) {
  if (server.has_remote()) {
    const upstream::Remote remote = remote_of(server.remote());
    return {[=] { return upstream::make_streamable_transport(remote, limits); },
            [=] { return upstream::make_sse_transport(remote, limits); }};
  }
  const process::Command command = instance_command(server, home, data_directory(home, server.name(), key));
  return {[=] { return upstream::make_stdio_transport(command, limits); }};
}

}  // namespace mcphub::supervisor
