#include "cli/commands/view_flags.h"

#include <fmt/format.h>
#include "common/base/text.h"
#include "common/base/units.h"

namespace mcphub::cli {

std::vector<Parameter> with_view_parameters(std::vector<Parameter> own, bool can_unset) {
  own.push_back({"--profile", "Keeps it to this profile", "PROFILE"});
  if (can_unset) own.push_back({"--no-profile", "Takes its profile away"});
  own.push_back({"--tool-budget", "With more tools than this it gets search mode; or off", "N"});
  return own;
}

Result<ViewFlags> read_view_flags(const Invocation& invocation) {
  constexpr uint64_t most = 1'000'000;
  ViewFlags flags;
  if (invocation.has("--profile") && invocation.has("--no-profile"))
    return fail(ErrorCode::invalid, "give --profile or --no-profile, not both");
  if (invocation.has("--profile") && invocation.get("--profile").empty())
    return fail(ErrorCode::invalid, "--profile needs a profile's name");
  if (invocation.has("--profile") || invocation.has("--no-profile")) flags.profile = invocation.get("--profile");
  if (!invocation.has("--tool-budget")) return flags;
  const std::string text = invocation.get("--tool-budget");
  const auto count = text == "off" ? 0 : parse_count(text);
  if (!count || *count > most)
    return fail(ErrorCode::invalid, fmt::format("'{}' is not a tool budget", excerpt(text)), {},
                fmt::format("write off, or a number from 1 to {}", most));
  flags.tool_budget = *count;
  return flags;
}

}  // namespace mcphub::cli
