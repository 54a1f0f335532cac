#pragma once

#include <functional>
#include <stop_token>

#include "common/base/task.h"
#include "common/process/command.h"
#include "registry/npm_spec.h"

namespace mcphub::registry {

/// A transient report is superseded by the next one.
using Progress = std::function<void(std::string text, bool transient)>;

struct FetchOptions {
  /// npm's whole environment. Its own configuration decides where packages come from.
  process::Environment environment;
  bool allow_scripts = false;
  Progress progress;
  std::stop_token stop;
};

struct FetchedPackage {
  std::string version;
  std::string integrity;
  fs::path program;  ///< Relative to the directory.
  bool skipped_scripts = false;
};

/// Installs the package and its dependencies into `directory`, which is empty, and records the exact version.
/// With `resolve_only` it downloads no package and gives no program.
Task<Result<FetchedPackage>> fetch_npm(NpmSpec spec, fs::path directory, FetchOptions options, bool resolve_only);

}  // namespace mcphub::registry
