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
  request.set_profile(invocation.get("--profile"));
  request.set_search(invocation.get("--search"));
  if (invocation.has("--search") && trim(request.search()).empty())
    return fail(ErrorCode::invalid, "--search needs some words");
  const auto limit = invocation.count("--limit");
  if (!limit) return fail(limit.error());
  if (*limit > 0 && !invocation.has("--search")) return fail(ErrorCode::invalid, "--limit goes with --search");
  request.set_limit(*limit);
  return invocation.ask<v1::ListToolsResponse>(request, [&](const auto& response) {
    if (response.tools().empty()) return note(request.search().empty() ? "There are no tools" : "No tool fits");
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
          "mcphub tools --search 'rename a file'",
          {{"SERVER", "Only this server's"},
           {"--all", "Also those that are always denied to you"},
           {"--search", "Those that fit these words, the best first", "WORDS"},
           {"--limit", "The most that a search shows; by default 10", "N"},
           {"--profile", "Only this profile's", "PROFILE"}},
          tools};
}

}  // namespace mcphub::cli
