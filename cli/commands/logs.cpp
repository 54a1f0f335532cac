#include <fmt/format.h>

#include "cli/command.h"
#include "common/base/units.h"
#include "mcphub/v1/servers.pb.h"

namespace mcphub::cli {
namespace {

Result<> logs(const Invocation& invocation) {
  v1::ReadLogsRequest request;
  request.set_name(invocation.get("SERVER"));
  request.set_follow(invocation.has("--follow"));
  if (invocation.has("--lines")) {
    auto lines = invocation.get("--lines") == "0" ? 0 : parse_count(invocation.get("--lines"));
    if (!lines) return fail(lines.error());
    request.set_lines(*lines);
  }
  return invocation.ask<v1::ReadLogsResponse>(
      request, [](const auto& line) { print(fmt::format("{} {:<6} {}", line.time(), line.stream(), line.text())); });
}

}  // namespace

Command logs_command() {
  return {"logs",
          "Shows what a server has written to stderr, and its starts and failures",
          "mcphub logs files -f",
          {{"SERVER", "The server's name", "", Parameter::required},
           {"-f,--follow", "Goes on as lines come"},
           {"-n,--lines", "Only the last N of the past lines", "N"}},
          logs};
}

}  // namespace mcphub::cli
