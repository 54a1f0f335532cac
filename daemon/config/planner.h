#pragma once

#include "daemon/config/plan.h"
#include "daemon/store/records.h"

namespace mcphub::config {

namespace key = store::key;
using Details = std::vector<std::string>;

/// The lines that only one side has, after a `-` or a `+`.
Details differences(const Details& before, const Details& after);

/// Makes one plan. For this folder's sources only.
class Planner {
 public:
  Planner(const Wish& wish, const Present& present, const identity::Vault& vault)
      : wish_(wish), said_(wish.configuration), present_(present), snapshot_(*present.snapshot), vault_(vault) {}

  Result<Plan> run();

 private:
  std::unexpected<Error> refuse(size_t line, Error error) const;
  void step(std::string action, std::string kind, std::string name, const Details& details = {});
  void put(std::string at, const google::protobuf::Message& record);
  /// Those that are missing are reported together, at the end.
  void need_secrets(const std::set<std::string>& names, size_t line);

  Result<> plan_settings();
  Result<> plan_registries();
  Result<> plan_secrets();
  Result<> plan_profiles();
  Result<> plan_rules();

  /// In plan_people.cpp.
  Result<> plan_people();
  store::v1::User& user_named(const std::string& name);
  void plan_user(store::v1::User& user);
  void plan_groups();

  /// In plan_servers.cpp.
  Result<> plan_servers();
  void plan_server(const At<store::v1::Server>& at, const install::Pin& pin);

  const Wish& wish_;
  const Configuration& said_;
  const Present& present_;
  const gateway::Snapshot& snapshot_;
  const identity::Vault& vault_;
  Plan plan_;
  std::map<std::string, store::v1::User, std::less<>> users_;  ///< As they are going to be.
  std::set<std::string> missing_;
  size_t missing_line_ = 0;
  std::map<std::string, std::string> spellings_;
};

}  // namespace mcphub::config
