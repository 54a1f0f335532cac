#pragma once

#include "cli/hosts/document.h"

namespace mcphub::cli {

/// The data as JSON.
std::expected<std::string, SyntaxFault> read_toml(std::string_view text);

/// As `Document::set`. The text must be valid, and the result has to be checked: not every table can be added to.
std::string edit_toml(std::string text, const KeyPath& path, const std::string& value);

/// The line of a value that is there.
size_t toml_line(std::string_view text, const KeyPath& path);

}  // namespace mcphub::cli
