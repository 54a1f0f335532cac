#include <fmt/format.h>
#include "cli/commands/content.h"
#include "cli/commands/own_approval.h"
#include "common/mcp/json_text.h"
#include "mcphub/v1/gateway.pb.h"

namespace mcphub::cli {
namespace {

/// Optional ones are in brackets.
std::string argument_names(std::string_view definition) {
  std::vector<std::string> names;
  for (std::string_view text : json::elements(json::get(definition, "arguments"))) {
    const json::Object argument(text);
    names.push_back(argument.get("required") == "true" ? argument.string("name") : "[" + argument.string("name") + "]");
  }
  return names.empty() ? "-" : fmt::format("{}", fmt::join(names, " "));
}

Result<> list_prompts(const Invocation& invocation) {
  v1::ListPromptsRequest request;
  request.set_server(invocation.get("SERVER"));
  return invocation.ask<v1::ListPromptsResponse>(request, [](const auto& response) {
    if (response.prompts().empty()) return note("There are no prompts");
    std::vector<std::vector<std::string>> rows{{"PROMPT", "ARGUMENTS", "DESCRIPTION"}};
    for (const v1::Prompt& prompt : response.prompts())
      rows.push_back({prompt.name(), argument_names(prompt.definition()), first_sentence(prompt.description())});
    print_table(rows);
  });
}

Result<> get_prompt(const Invocation& invocation) {
  auto arguments = read_json_argument(invocation);
  if (!arguments) return fail(arguments.error());
  v1::GetPromptRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_arguments(std::move(*arguments));
  v1::GetPromptResponse response;
  if (auto answered = exchange_approved(invocation, request, response); !answered || invocation.has("--json"))
    return answered;
  const auto messages = json::elements(json::get(response.result(), "messages"));
  for (std::string_view message : messages) {
    if (messages.size() > 1) print(json::Object(message).string("role") + ":");
    print_content(json::get(message, "content"));
  }
  return {};
}

}  // namespace

std::vector<Command> prompt_commands() {
  return {{"prompts",
           "Lists the prompts, under the names that hosts see",
           "mcphub prompts everything",
           {{"SERVER", "Only this server's"}},
           list_prompts},
          {"prompt",
           "Gets a prompt, through the same path as any host",
           R"(mcphub prompt everything__args-prompt '{"city":"Oslo"}')",
           {{"NAME", "As mcphub prompts names it", "", Parameter::required},
            {"JSON", "The arguments; - reads them from standard input"}},
           get_prompt}};
}

}  // namespace mcphub::cli
