#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mcphub::mcp {

/// Why hosts would reject this tool definition, if they would. One such tool makes a strict host drop the whole list.
/// It checks the definition's own fields, and that each keyword of its schemas has a value of the right form.
std::optional<std::string> find_tool_defect(std::string_view tool);

/// The same for a prompt.
std::optional<std::string> find_prompt_defect(std::string_view prompt);

/// The same for a resource or a resource template.
std::optional<std::string> find_resource_defect(std::string_view resource);

}  // namespace mcphub::mcp
