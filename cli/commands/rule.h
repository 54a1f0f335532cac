#pragma once

#include "cli/command.h"
#include "mcphub/v1/rules.pb.h"

namespace mcphub::cli {

/// With the flags that say for whom and for what a rule is.
std::vector<Parameter> with_rule_parameters(std::vector<Parameter> own);

v1::Rule read_rule(const Invocation& invocation, std::string kind);

}  // namespace mcphub::cli
