#pragma once

#include <optional>
#include "cli/command.h"

namespace mcphub::cli {

/// What `--profile`, `--no-profile` and `--tool-budget` say, as far as they were given.
struct ViewFlags {
  std::optional<std::string> profile;   ///< Empty for none.
  std::optional<uint32_t> tool_budget;  ///< 0 for none.
};

std::vector<Parameter> with_view_parameters(std::vector<Parameter> own, bool can_unset);
Result<ViewFlags> read_view_flags(const Invocation& invocation);

}  // namespace mcphub::cli
