#include "cli/bridge/bridge.h"
#include "cli/command.h"

namespace mcphub::cli {
namespace {

Result<> run_bridge(const Invocation& invocation) {
  const Home home = invocation.has("--home") ? Home(fs::absolute(invocation.get("--home")).lexically_normal())
                                             : invocation.client.home();
  Bridge(home, invocation.get("--client"), invocation.get("--server")).run();
}

}  // namespace

Command stdio_command() {
  return {"stdio",
          "Serves MCP on standard input and output, for a host that only starts commands",
          "mcphub stdio --client zed",
          {{"--client", "The name that the hub knows this host by; by default stdio", "NAME"},
           {"--server", "Serves only this server, under its own names", "NAME"},
           {"--home", "The hub's home, for a host that passes no environment", "DIR"}},
          run_bridge};
}

}  // namespace mcphub::cli
