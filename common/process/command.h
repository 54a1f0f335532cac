#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/base/result.h"

namespace mcphub::process {

using Environment = std::map<std::string, std::string>;

/// A program to run. No shell reads any part of it.
struct Command {
  std::vector<std::string> argv;
  /// All that the child gets; nothing is inherited. Its PATH is where `argv[0]` is looked for.
  Environment environment;
  fs::path directory = "/";
};

/// The environment of this process.
Environment own_environment();

/// A PATH of `preferred`, then this process's own, then the places where runtimes are usually installed: a service
/// manager or an IDE starts the hub with a much shorter PATH than the user's shell has.
std::string search_path(std::string_view preferred);

/// The file that the command would run. The error names the PATH.
Result<fs::path> find_program(const Command& command);

/// Null-terminated pointers into `strings`, as the exec functions take them.
std::vector<char*> as_c_array(std::vector<std::string>& strings);

}  // namespace mcphub::process
