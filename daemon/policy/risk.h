#pragma once

#include <string>
#include <string_view>
#include "common/mcp/risk.h"

namespace mcphub::policy {

using mcp::Risk;

struct Classification {
  Risk risk = Risk::write;
  std::string reason;
};

/// From a tool's name, annotations and input schema. What is not known to only read is taken to write.
Classification classify(std::string_view name, std::string_view definition);

}  // namespace mcphub::policy
