#pragma once

#include "cli/command.h"

/// Files of this machine that a command line names.
namespace mcphub::cli {

/// From the working directory, in normal form.
std::string absolute_path(const std::string& path);

/// The certificates of `--ca`, or nothing.
Result<std::string> read_ca(const Invocation& invocation);

}  // namespace mcphub::cli
