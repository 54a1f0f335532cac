#include "cli/command.h"
#include "cli/commands/content.h"
#include "common/base/text.h"
#include "mcphub/v1/gateway.pb.h"

namespace mcphub::cli {
namespace {

Result<> tools(const Invocation& invocation) {
  v1::ListToolsRequest request;
  request.set_server(invocation.get("SERVER"));
  request.set_all(invocation.has("--all"));
  return invocation.ask<v1::ListToolsResponse>(request, [](const auto& response) {
    if (response.tools().empty()) return note("There are no tools");
    std::vector<std::vector<std::string>> rows{{"TOOL", "RISK", "DECISION", "DESCRIPTION"}};
    for (const v1::Tool& tool : response.tools()) {
      rows.push_back({tool.name(), tool.risk(), tool.decision() + (tool.conditional() ? ", depending" : ""),
                      first_sentence(tool.description())});
    }
    print_table(rows);
  });
}

}  // namespace

Command tools_command() {
  return {"tools",
          "Lists the tools, under the names that hosts see",
          "mcphub tools files",
          {{"SERVER", "Only this server's"}, {"--all", "Also those that are always denied to you"}},
          tools};
}

}  // namespace mcphub::cli
