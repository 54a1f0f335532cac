#pragma once

#include <map>
#include <set>
#include "mcphub/store/v1/records.pb.h"
#include "registry/manifest.h"

namespace mcphub::registry {

/// Who installs, and on what machine.
struct Circumstances {
  /// The name, the grants, the PATH and the origin, as the user gave them. The plan fills in the rest.
  store::v1::Server server;
  std::string directory;  ///< For relative paths.
  std::string home;
  std::set<std::string> taken_secrets;
  /// Inputs that this version may no longer have, because they were given for an earlier one.
  std::set<std::string> inherited_inputs;
  /// The `manifest.json` of a bundle, once that is unpacked.
  std::string bundle_manifest;
  /// A plan is then given even if it could not be carried out, and says why.
  bool only_looking = false;
  /// Otherwise a path that an input names is granted too.
  bool has_all_grants = false;
};

/// What a fetch needs to know beyond the package's name and version.
struct Launch {
  std::string program;  ///< One of the package's commands. Empty for the obvious one.
  bool is_module = false;
  std::string python;
  std::string extras;             ///< With brackets.
  bool installs_project = false;  ///< A bundle whose dependencies come from its `pyproject.toml`.
};

/// What would be fetched and run.
struct Plan {
  size_t option = 0;
  std::string kind;
  store::v1::Server server;
  Launch launch;
  std::map<std::string, std::string> new_secrets;
  /// All that `--set` could fill, with that key as the name; and those that have to be filled and are not.
  std::vector<Input> inputs;
  std::vector<Input> missing;
  std::vector<std::string> warnings;
  std::string obstacle;
};

/// Plans one of the manifest's options. It touches no network.
Result<Plan> plan_option(const Manifest& manifest, size_t option, const Circumstances& circumstances);

/// Plans the best option that this machine can run. The error gives the reason against each.
Result<Plan> make_plan(const Manifest& manifest, const Circumstances& circumstances);

/// The error for a plan with missing inputs.
Error inputs_missing(const Plan& plan);

/// Inputs are the same whatever their case, their leading dashes, and `_` or `-`.
std::string input_key(std::string_view name);

}  // namespace mcphub::registry
