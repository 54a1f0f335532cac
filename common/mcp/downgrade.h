#pragma once

#include "common/mcp/json_text.h"
#include "common/mcp/protocol.h"

namespace mcphub::mcp {

/// Puts what a newer revision allows into a form that a legacy host's revision knows. Whatever that revision merely
/// does not mention stays, since hosts ignore unknown fields.

/// For a result of any method.
void downgrade_result(json::Object& result, Revision revision);

/// For the params of a question.
void downgrade_question(std::string_view method, json::Object& params, Revision revision);

/// Whether every revision takes the tool's definition as it is.
bool is_portable_tool(std::string_view definition);

/// Takes out a tool's offer to run as a task of 2025-11-25, for where that cannot be relayed. True if it had one.
bool withdraw_task_offer(json::Object& tool);

}  // namespace mcphub::mcp
