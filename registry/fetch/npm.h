#pragma once

#include "registry/fetch/tool.h"
#include "registry/npm_spec.h"

namespace mcphub::registry {

inline constexpr std::string_view how_to_get_npm = "install Node.js and npm: apt install nodejs npm";

/// Installs the package and its dependencies into `directory`, which is empty, and records the exact version.
/// `command` may be empty. With `resolve_only` it downloads no package and gives no program.
Task<Result<FetchedPackage>> fetch_npm(NpmSpec spec, std::string command, fs::path directory, FetchOptions options,
                                       bool resolve_only);

/// The one version that the registry has for the spec's tag or range, from a single request. Empty if it has several,
/// or does not say. `directory` is an empty one to run in.
Task<std::string> npm_version_of(NpmSpec spec, fs::path directory, FetchOptions options);

/// All that is installed there, as `FetchOptions::dependencies` takes it. Blocks.
std::map<std::string, std::string> npm_dependencies(const fs::path& directory);

}  // namespace mcphub::registry
