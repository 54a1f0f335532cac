#include <fmt/format.h>
#include "cli/command.h"
#include "cli/output.h"
#include "mcphub/v1/rules.pb.h"

namespace mcphub::cli {
namespace {

Result<> list_repeats(const Invocation& invocation) {
  v1::ListRepeatsRequest request;
  request.set_all(invocation.has("--all"));
  return invocation.ask<v1::ListRepeatsResponse>(request, [&](const auto& response) {
    if (response.repeats().empty())
      return note(request.all() ? "There are no once-only calls" : "No once-only call has an unknown outcome");
    std::vector<std::vector<std::string>> rows{{"ID", "USER", "TOOL", "STATE", "FIRST", "UNTIL"}};
    for (const v1::Repeat& repeat : response.repeats())
      rows.push_back({repeat.id(), repeat.user(), repeat.tool(), repeat.state(), repeat.first(), repeat.expires()});
    print_table(rows);
  });
}

Result<> clear_repeat(const Invocation& invocation) {
  v1::ClearRepeatRequest request;
  request.set_id(invocation.get("ID"));
  return invocation.ask<v1::ClearRepeatResponse>(request, [](const auto& response) {
    print(
        fmt::format("Cleared {}: that call of {} can be made again", response.repeat().id(), response.repeat().tool()));
  });
}

}  // namespace

std::vector<Command> repeat_commands() {
  return {{"repeats", "Shows and clears the calls that are not sent a second time"},
          {"repeats list",
           "Lists the once-only calls whose outcome is unknown",
           "mcphub repeats list",
           {{"--all", "Also those that run or are done"}},
           list_repeats},
          {"repeats clear",
           "Lets a once-only call be made again",
           "mcphub repeats clear 5be1c09a77d2",
           {{"ID", "As mcphub repeats list shows it", "", Parameter::required}},
           clear_repeat}};
}

}  // namespace mcphub::cli
