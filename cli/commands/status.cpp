#include <fmt/format.h>

#include "cli/command.h"
#include "cli/commands/server_text.h"
#include "cli/hub_starter.h"
#include "common/base/report.h"
#include "mcphub/v1/hub.pb.h"

namespace mcphub::cli {
namespace {

void show_details(const v1::ServerStatus& server) {
  print("");
  print_fact("Speaks", server.revision().empty() ? "" : "MCP " + server.revision());
  show_confinement(server);
  for (const v1::InstanceStatus& instance : server.instances()) {
    print_fact("Instance",
               fmt::format("{}, {}, pid {}{}", instance.user().empty() ? "shared" : instance.user(), instance.state(),
                           instance.pid(), instance.node().empty() ? "" : " on " + instance.node()));
  }
}

void show_status(const v1::GetStatusResponse& status, bool detailed) {
  print(fmt::format("The {} is running at {} (pid {}){}\n", status.node().empty() ? "hub" : "node " + status.node(),
                    status.endpoint(), status.pid(), status.no_auth() ? ", without tokens" : ""));
  if (!status.audit_error().empty()) warn("calls and changes are refused, for " + status.audit_error());
  warn_of(status.node_warnings());
  if (status.servers().empty() && !status.node_warnings().empty()) return;
  if (status.servers().empty()) return print("No servers yet. Try: mcphub search, then mcphub install NAME");
  std::vector<std::vector<std::string>> rows{
      {"SERVER", "STATE", "TOOLS", "PID", "RESTARTS", "SANDBOX", "SOURCE", "TOKENS"}};
  for (const v1::ServerStatus& server : status.servers()) {
    rows.push_back({server.name(), server.state(), std::to_string(server.tool_count()),
                    server.pid() == 0 ? "-" : std::to_string(server.pid()), std::to_string(server.restarts()),
                    server.confinement() == "sandbox" ? "on" : server.confinement(), source_and_version(server),
                    std::to_string(server.definition_tokens())});
  }
  print_table(rows);
  for (const v1::ServerStatus& server : status.servers()) {
    if (detailed) show_details(server);
    if (!server.last_error().empty())
      print(fmt::format("\n{}: last error: {}", server.name(), hanging(server.last_error(), 4)));
    for (const v1::Warning& warning : server.warnings())
      print(fmt::format("\n{}: warning: {}", server.name(), hanging(warning.message(), 4)));
  }
}

Result<> status(const Invocation& invocation) {
  if (invocation.client.is_known_to_be_down()) return fail(hub_not_running(invocation.client.home()));
  v1::GetStatusRequest request;
  request.set_server(invocation.get("SERVER"));
  v1::GetStatusResponse response;
  if (auto answered = invocation.client.call(request, response); !answered) return answered;
  invocation.has("--json") ? print_json(response) : show_status(response, invocation.has("SERVER"));
  return {};
}

}  // namespace

Command status_command() {
  return {"status",
          "Shows the hub and the state of its servers",
          "mcphub status files",
          {{"SERVER", "One server, in detail"}},
          status};
}

}  // namespace mcphub::cli
