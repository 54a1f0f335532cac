#pragma once

#include <functional>
#include <stop_token>
#include "common/base/clock.h"
#include "common/base/task.h"
#include "common/process/command.h"

namespace mcphub::registry {

/// A transient report is superseded by the next one.
using Progress = std::function<void(std::string text, bool transient)>;

struct FetchOptions {
  /// The package manager's whole environment. Its own configuration decides where packages come from.
  process::Environment environment;
  bool allow_scripts = false;
  /// Puts a command that runs a package's code into a sandbox. Empty where it is to have none.
  std::function<Result<process::Command>(process::Command)> confine;
  Progress progress;
  /// Told which Python an environment was made with, before any of the package's code can have changed that.
  std::function<void(const fs::path&)> on_interpreter = [](const fs::path&) {};
  std::stop_token stop;
  /// What a lock has pinned, if anything: npm's entries by their paths, or Python's requirements with their hashes.
  std::map<std::string, std::string> dependencies;
  std::string requirements;
};

struct FetchedPackage {
  std::string version;
  std::string integrity;
  fs::path program;  ///< Relative to the directory.
  bool skipped_scripts = false;
};

inline Error lock_mismatch(std::string how) {
  return {ErrorCode::failed, "it does not match the lock", std::move(how),
          "if the change is meant, take its entry out of the lock, apply, and export again"};
}

/// Runs a package manager or a container engine to its end, and gives what it printed. The error has its last words.
/// `on_line` gets each line of its stderr, and gives what of it may explain a failure.
Task<Result<std::string>> run_tool(process::Command command, std::stop_token stop,
                                   std::function<std::string(std::string_view line)> on_line = {},
                                   Duration limit = 30min);

}  // namespace mcphub::registry
