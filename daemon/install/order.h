#pragma once

#include <optional>
#include <set>
#include "daemon/install/approved_sources.h"
#include "daemon/install/pin.h"
#include "daemon/install/registries.h"
#include "registry/plan/plan.h"

namespace mcphub::install {

/// A server that is fetched and tried, and then stored together with others or not at all.
struct Preparation {
  Pin pin;
  /// As they are going to be, where the store does not have them yet.
  std::set<std::string> personal_secrets;
  std::map<std::string, std::string> registries;
  bool has_all_grants = false;

  /// What came of it.
  store::v1::Server server;
  std::optional<store::v1::Directory> directory;
  std::vector<store::v1::Secret> secrets;
  bool had_data = true;
};

/// What is asked of an install or an update.
struct Order {
  /// For `add`, all of it. For `install`, the grants, the PATH, the origin and perhaps the name. For `update`, the name
  /// and what is to change of the origin.
  store::v1::Server server;
  std::string version;  ///< For `update`. Empty for the newest.
  std::string user;     ///< Whose instance is tried.
  std::string directory;
  std::string home;
  size_t max_bundle = 0;
  bool check = true;
  bool dry_run = false;
  /// The caller can put a question to a person, and then orders again.
  bool interactive = false;
  bool repeated = false;
  std::string approved_plan;
  std::string expected_plan;
  bool yes = false;
  registry::FetchOptions fetch;
  /// Called before anything of the server's runs.
  std::function<void(const registry::Plan&, const std::string& id, const std::string& publisher)> show_plan;
  /// Called with what another release lists, before it becomes the current one.
  std::function<void(const store::v1::Directory&)> show_changes;
  ApprovedSources approved;
  Preparation* preparation = nullptr;
};

struct Outcome {
  enum Kind { done, planned, replanned, unchanged, needs_inputs, needs_approval };
  Kind kind;
  registry::Plan plan;
  std::string question;
};

}  // namespace mcphub::install
