#include "cli/commands/new_server.h"
#include "common/base/text.h"
#include "common/process/command.h"

namespace mcphub::cli {
namespace {

/// The hub may have been started from another shell, so npm gets its configuration from this one.
bool configures_npm(const std::string& name) {
  const std::string lower = to_lower(name);
  return lower.starts_with("npm_") || lower == "http_proxy" || lower == "https_proxy" || lower == "no_proxy" ||
         name == "NODE_EXTRA_CA_CERTS" || name == "NODE_AUTH_TOKEN";
}

/// An installed server does not run here, so a path that is plainly relative is made absolute.
std::string anchored(const std::string& argument) {
  const bool relative =
      argument == "." || argument == ".." || argument.starts_with("./") || argument.starts_with("../");
  return relative ? absolute_path(argument) : argument;
}

Result<> install(const Invocation& invocation) {
  v1::InstallServerRequest request;
  request.set_source(invocation.get("SOURCE"));
  request.set_name(invocation.get("--as"));
  for (const std::string& argument : invocation.rest) request.add_args(anchored(argument));
  if (auto read = read_server_parameters(invocation, *request.mutable_env(), *request.mutable_grants()); !read)
    return read;
  request.mutable_grants()->set_sandbox(!invocation.has("--no-sandbox"));
  request.set_allow_scripts(invocation.has("--allow-scripts"));
  request.set_dry_run(invocation.has("--dry-run"));
  request.set_caller_path(environment_variable("PATH"));
  for (const auto& [name, value] : process::own_environment()) {
    if (configures_npm(name)) (*request.mutable_installer_env())[name] = value;
  }
  return invocation.ask<v1::InstallServerResponse>(request, [&](const auto& response) {
    if (!response.has_server()) return note(response.progress(), response.transient());
    show_new_server(request.dry_run() ? "Would install" : "Installed", response.server());
  });
}

}  // namespace

Command install_command() {
  return {"install",
          "Installs a server from npm; its arguments follow --",
          "mcphub install npm:@modelcontextprotocol/server-filesystem --as files --write /srv/docs -- /srv/docs",
          with_server_parameters({{"SOURCE", "npm:PACKAGE or npm:PACKAGE@VERSION", "", Parameter::required},
                                  {"--as", "The server's name; by default from the package's", "NAME"},
                                  {"--allow-scripts", "Runs the install scripts of the package and its dependencies"},
                                  {"--dry-run", "Only shows the version that would be installed"},
                                  {"--no-sandbox", "Asks for no sandbox"}}),
          install,
          true};
}

}  // namespace mcphub::cli
