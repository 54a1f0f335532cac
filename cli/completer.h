#pragma once

#include "cli/command.h"

namespace mcphub::cli {

/// Prints what the last word may become, a line for each: the word, and perhaps a tab and what it means. It never
/// starts a hub.
void complete(const std::vector<Command>& commands, std::vector<std::string> words);

}  // namespace mcphub::cli
