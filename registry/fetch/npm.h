#pragma once

#include "registry/fetch/tool.h"
#include "registry/npm_spec.h"

namespace mcphub::registry {

inline constexpr std::string_view how_to_get_npm = "install Node.js and npm: apt install nodejs npm";

/// Installs the package and its dependencies into `directory`, which is empty, and records the exact version.
/// `command` may be empty. With `resolve_only` it downloads no package and gives no program.
Task<Result<FetchedPackage>> fetch_npm(NpmSpec spec, std::string command, fs::path directory, FetchOptions options,
                                       bool resolve_only);

/// Whether the spec names that version and the registry has no higher release, by one request. False where it does not
/// say. `directory` is an empty one to run in.
Task<bool> is_newest_on_npm(NpmSpec spec, std::string version, fs::path directory, FetchOptions options);

/// All that is installed there, as `FetchOptions::dependencies` takes it. Blocks.
std::map<std::string, std::string> npm_dependencies(const fs::path& directory);

}  // namespace mcphub::registry
