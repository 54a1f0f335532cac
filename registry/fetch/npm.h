#pragma once

#include "registry/fetch/tool.h"
#include "registry/npm_spec.h"

namespace mcphub::registry {

/// Installs the package and its dependencies into `directory`, which is empty, and records the exact version.
/// `command` may be empty. With `resolve_only` it downloads no package and gives no program.
Task<Result<FetchedPackage>> fetch_npm(NpmSpec spec, std::string command, fs::path directory, FetchOptions options,
                                       bool resolve_only);

/// All that is installed there, as `FetchOptions::dependencies` takes it. Blocks.
std::map<std::string, std::string> npm_dependencies(const fs::path& directory);

}  // namespace mcphub::registry
