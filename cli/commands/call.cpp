#include "cli/commands/content.h"
#include "cli/commands/own_approval.h"
#include "common/mcp/json_text.h"
#include "common/mcp/protocol.h"
#include "mcphub/v1/gateway.pb.h"

namespace mcphub::cli {
namespace {

Result<> call(const Invocation& invocation) {
  auto arguments = read_json_argument(invocation);
  if (!arguments) return fail(arguments.error());
  v1::CallToolRequest request;
  request.set_name(invocation.get("TOOL"));
  request.set_arguments(std::move(*arguments));
  v1::CallToolResponse response;
  if (auto answered = exchange_approved(invocation, request, response); !answered) return answered;

  const json::Object result(response.result());
  const auto content = json::elements(result.get("content"));
  if (!invocation.has("--json")) {
    // The hub's own words are an error, and the tool's are a result even when it reports a failure.
    if (response.outcome() != "duplicate" && !content.empty() &&
        !json::get(result.get("_meta"), mcp::meta::outcome).empty()) {
      return fail(ErrorCode::failed, json::Object(content[0]).string("text"), {},
                  response.may_approve() ? "to approve it yourself, add --yes" : "");
    }
    for (std::string_view block : content) print_content(block);
    if (content.empty() && result.has("structuredContent")) print_data(result.get("structuredContent"));
  }
  if (response.outcome() == "ok" || (response.outcome() == "duplicate" && result.get("isError") != "true")) return {};
  return fail(ErrorCode::failed, invocation.has("--json") ? "" : "the tool reported a failure");
}

}  // namespace

Command call_command() {
  return {"call",
          "Calls a tool, through the same path as any host",
          R"(mcphub call files__list_directory '{"path":"/srv/docs"}')",
          {{"TOOL", "As mcphub tools names it", "", Parameter::required},
           {"JSON", "The arguments; - reads them from standard input"}},
          call};
}

}  // namespace mcphub::cli
