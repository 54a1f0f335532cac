#include "cli/commands/plans.h"
#include "cli/commands/server_flags.h"
#include "cli/commands/server_text.h"
#include "cli/local_files.h"
#include "common/base/text.h"

namespace mcphub::cli {
namespace {

/// An installed server does not run here, so a path that is plainly relative is made absolute.
std::string anchored(const std::string& argument) {
  return is_plainly_relative(argument) ? absolute_path(argument) : argument;
}

/// A registry's name has a slash too, so a file is known by its ending.
std::string source_of(const std::string& text) {
  const std::string lower = to_lower(text);
  const bool names_file = lower.ends_with(".json") || lower.ends_with(".mcpb") || lower.ends_with(".dxt");
  const bool could_be_listed = text.contains('/') && text.substr(0, text.find('/')).contains('.');
  const bool is_file = names_file && (path_exists(text) || (!text.contains(':') && !could_be_listed));
  return is_file ? absolute_path(text) : anchored(text);
}

Result<> install(const Invocation& invocation) {
  v1::InstallServerRequest request;
  request.set_source(source_of(invocation.get("SOURCE")));
  request.set_name(invocation.get("--as"));
  for (const std::string& argument : invocation.rest) request.add_args(anchored(argument));
  if (auto read = read_server_parameters(invocation, *request.mutable_env(), *request.mutable_grants()); !read)
    return read;
  if (auto read = read_choices(invocation, *request.mutable_choices()); !read) return read;
  *request.mutable_installer_env() = installer_environment();
  request.mutable_grants()->set_sandbox(!invocation.has("--no-sandbox"));
  request.set_allow_scripts(invocation.has("--allow-scripts"));
  request.set_dry_run(invocation.has("--dry-run"));
  request.set_caller_path(environment_variable("PATH"));
  return carry_through(invocation, request, *request.mutable_choices(), [&](const auto& response) {
    show_new_server(request.dry_run() ? "Would install" : "Installed", response.server());
  });
}

}  // namespace

Command install_command() {
  return {
      "install",
      "Installs a server; further arguments for it follow --",
      "mcphub install filesystem --as files --set path=/srv/docs",
      with_server_parameters(with_plan_parameters({{"SOURCE",
                                                    "A name from mcphub search, npm:PKG, pypi:PKG, oci:IMAGE, or a "
                                                    "server.json or .mcpb; NAME@VERSION for a version",
                                                    "", Parameter::required},
                                                   {"--as", "The server's name; by default from the source's", "NAME"},
                                                   {"--no-sandbox", "Runs it with all your rights"}})),
      install,
      true};
}

}  // namespace mcphub::cli
