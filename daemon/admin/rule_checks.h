#pragma once

#include "daemon/admin/method.h"
#include "mcphub/v1/rules.pb.h"

namespace mcphub::admin {

/// Compiles a rule that a person wrote. A tool's shortened name becomes its own.
Result<policy::Rule> prepare_rule(const Context& context, const v1::Rule& said, const std::string& lifetime);

/// What in the rule matches nothing at present, which is most often a slip.
std::vector<std::string> warnings_about(const gateway::Snapshot& snapshot, const policy::Rule& rule);

Error no_such_rule(std::string_view id);

}  // namespace mcphub::admin
