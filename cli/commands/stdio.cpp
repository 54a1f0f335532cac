#include "cli/bridge/bridge.h"
#include "cli/command.h"
#include "cli/commands/each_host.h"
#include "cli/commands/view_flags.h"
#include "cli/hosts/hub_entry.h"
#include "common/base/text.h"

namespace mcphub::cli {
namespace {

Result<> run_bridge(const Invocation& invocation) {
  const auto flags = read_view_flags(invocation);
  const auto project = flags ? project_of(invocation) : fail(flags.error());
  if (!project) return fail(project.error());
  v1::RelayRequest blank;
  blank.set_client(invocation.get("--client"));
  blank.set_server(invocation.get("--server"));
  blank.set_host_token(valid_utf8(trim(environment_variable(host_token_variable))));
  blank.set_profile(flags->profile.value_or(""));
  blank.set_tool_budget(flags->tool_budget.value_or(0));
  // It is no directory of a hub on another machine.
  if (!invocation.client.login()) blank.set_project(*project);
  Bridge(invocation.client, std::move(blank)).run();
}

}  // namespace

Command stdio_command() {
  return {"stdio", "Serves MCP on standard input and output, for a host that only starts commands",
          "mcphub stdio --client zed",
          with_view_parameters({{"--client", "The name that the hub knows this host by; by default stdio", "NAME"},
                                {"--server", "Serves only this server, under its own names", "NAME"},
                                {"--home", "The hub's home, for a host that passes no environment", "DIR"},
                                {"--project", "The root and working directory of per-session servers", "DIR"}},
                               false),
          run_bridge};
}

}  // namespace mcphub::cli
