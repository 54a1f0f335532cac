#pragma once

#include "registry/fetch/tool.h"
#include "registry/plan/plan.h"

namespace mcphub::registry {

inline constexpr std::string_view how_to_get_uv =
    "install uv: see https://docs.astral.sh/uv/getting-started/installation/";

/// The virtual environment, below a package's folder.
inline constexpr std::string_view environment_folder = ".mcphub-venv";

/// In lower case, with `-` for each run of `-`, `_` and `.`.
std::string normal_project_name(std::string_view name);

/// The package as a line of requirements. What uv would take for a path, a URL or a flag is refused.
Result<std::string> requirement_for(const store::v1::Package& package, const Launch& launch);

/// Resolves the package and its dependencies with their hashes, and installs them into an environment of their own
/// in `directory`. Unless scripts are allowed only wheels will do, since building runs the package's code.
Task<Result<FetchedPackage>> fetch_pypi(store::v1::Package package, Launch launch, fs::path directory,
                                        FetchOptions options, bool resolve_only);

/// The same for the dependencies of the `pyproject.toml` in `directory`.
Task<Result<>> install_project(fs::path directory, FetchOptions options);

/// All that was installed there, with its hashes; or nothing. Blocks.
std::string python_requirements(const fs::path& directory);

}  // namespace mcphub::registry
