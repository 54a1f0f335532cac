#pragma once

#include <string>
#include <string_view>

#include "cli/command.h"

/// MCP payloads, as a person types and reads them.
namespace mcphub::cli {

/// The JSON parameter, or standard input if that is `-`.
Result<std::string> read_json_argument(const Invocation& invocation);

/// Prints a content block: text as it is, and anything else as a short description.
void print_content(std::string_view block);

/// As much of a description as fits a table.
std::string first_sentence(std::string_view description);

}  // namespace mcphub::cli
