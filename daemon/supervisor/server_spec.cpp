#include "daemon/supervisor/server_spec.h"

namespace mcphub::supervisor {

fs::path data_directory(const Home& home, std::string_view server, const InstanceKey& key) {
  // No user's name begins with '_' or holds a '+'.
  const std::string owner = key.user.empty() ? "_shared" : key.user;
  return home.data() / server / (key.session.empty() ? owner : owner + "+" + key.session);
}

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

}  // namespace mcphub::supervisor
