#include "daemon/install/script_sandbox.h"

#include "common/base/text.h"
#include "common/net/url.h"
#include "common/process/net_grant.h"
#include "daemon/supervisor/sandboxing.h"

namespace mcphub::install {
namespace {

/// uv fetches as it builds, so it keeps its settings, and gets the hosts and the paths that they name.
void keep_fetch_settings(process::Environment& environment, process::Confinement& confinement) {
  const fs::path configuration = fs::path(environment.contains("XDG_CONFIG_HOME") ? environment["XDG_CONFIG_HOME"]
                                                                                  : environment["HOME"] + "/.config") /
                                 "uv/uv.toml";

  if (path_exists(configuration)) environment.try_emplace("UV_CONFIG_FILE", configuration);
  std::erase_if(environment, [](const auto& variable) {
    const std::string& name = variable.first;
    const bool is_own_store = name.starts_with("UV_PUBLISH") || name.ends_with("_DIR");
    return name != "PATH" && name != "LANG" && !(name.starts_with("UV_") && !is_own_store) &&
           !name.starts_with("SSL_CERT_") && !to_lower(name).ends_with("_proxy");
  });
  for (const auto& [name, value] : environment) {
    for (const std::string& item : split(name == "PATH" ? "" : value, value.contains(',') ? ',' : ' ')) {
      if (item.starts_with('/')) confinement.read.emplace_back(item);
      const size_t scheme = item.find("http");
      const auto url = net::parse_url(item.substr(std::min(scheme, item.size())));
      const std::string host = url ? url->origin.substr(url->origin.find("://") + 3) : "";
      if (url && confinement.net != "host" && process::NetGrant::parse(host)) confinement.net += "," + host;
    }
  }
}

}  // namespace

registry::FetchOptions fetch_options_for(store::v1::Server& server, registry::FetchOptions options, const Home& home,
                                         const fs::path& folder) {
  options.on_interpreter = [&server](const fs::path& python) {
    server.mutable_package()->set_interpreter(valid_utf8(python.native()));
  };
  if (!supervisor::is_sandboxed(server)) return options;
  options.confine = [&server, home, folder](process::Command command) {
    const std::string& net = server.grants().net();
    process::Confinement confinement{.forbidden = supervisor::forbidden_to(server.grants(), home),
                                     .data = folder,
                                     .net = net == "host" ? net : process::widened(net, "public")};
    if (!server.package().interpreter().empty()) confinement.runtimes.emplace_back(server.package().interpreter());
    if (command.argv[0] == "uv") keep_fetch_settings(command.environment, confinement);
    command.environment["HOME"] = "/tmp";
    return process::confine(std::move(command), confinement);
  };
  return options;
}

}  // namespace mcphub::install
