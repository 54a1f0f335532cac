#include "registry/fetch/tool.h"

#include <fmt/format.h>
#include <deque>
#include "common/base/text.h"
#include "common/mcp/line_framer.h"
#include "common/process/child.h"
#include "common/process/launch.h"

namespace mcphub::registry {

Task<Result<std::string>> run_tool(process::Command command, std::stop_token stop,
                                   std::function<std::string(std::string_view line)> on_line, Duration limit) {
  constexpr size_t max_error_lines = 8;
  constexpr size_t max_output = 4U << 20U;
  std::deque<std::string> errors;
  mcp::LineFramer lines([&](std::string_view line, bool /*too_long*/) {
    const std::string kept = on_line ? on_line(line) : std::string(line);
    if (!trim(kept).empty()) errors.push_back(excerpt(trim(kept), 300));
    if (errors.size() > max_error_lines) errors.pop_front();
  });
  std::string output;
  const std::string name = command.argv.at(0);
  auto status = co_await process::run_to_end(
      std::move(command),
      {.on_stdout = [&](std::string_view bytes) { output += bytes.substr(0, max_output - output.size()); },
       .on_stderr = [&](std::string_view bytes) { lines.feed(bytes, 4096); }},
      Clock::now() + limit, std::move(stop));
  if (!status) co_return fail(status.error());
  if (*status == 0) co_return output;
  lines.finish();
  co_return fail(ErrorCode::failed, name + " " + process::describe_exit(*status),
                 fmt::format("{}", fmt::join(errors, "\n")));
}

}  // namespace mcphub::registry
