// The part of a plan that is about users and groups.

#include <fmt/format.h>
#include <algorithm>
#include "daemon/config/planner.h"
#include "daemon/gateway/personal.h"

namespace mcphub::config {

store::v1::User& Planner::user_named(const std::string& name) {
  return users_.try_emplace(name, snapshot_.accounts.new_user(name)).first->second;
}

Result<> Planner::plan_people() {
  users_ = snapshot_.accounts.users;
  for (const auto& [name, entry] : said_.users) {
    if (name == snapshot_.accounts.owner && !entry.value.admin())
      return refuse(entry.line, {ErrorCode::invalid, fmt::format("'{}' is the hub's owner, and stays an admin", name)});
    store::v1::User& user = user_named(name);
    user.set_admin(entry.value.admin());
    if (user.admin() && !snapshot_.accounts.users.contains(name)) identity::link_subject(user, {}, {});
    if (!entry.value.subject().empty()) identity::link_subject(user, plan_.settings.oidc_issuer, entry.value.subject());
  }
  for (const auto& [group, members] : said_.groups) {
    for (const std::string& member : members.value) user_named(member);
  }
  std::set<std::pair<std::string, std::string>> subjects;
  for (auto& [name, user] : users_) {
    if (!user.subject().empty() && !subjects.emplace(user.issuer(), user.subject()).second)
      return refuse(said_.users.contains(name) ? said_.users.at(name).line : 1,
                    {ErrorCode::invalid, fmt::format("'{}' has the same subject as another user", name)});
    plan_user(user);
  }
  plan_groups();
  return {};
}

void Planner::plan_user(store::v1::User& user) {
  std::set<std::string> groups(user.groups().begin(), user.groups().end());
  std::erase_if(groups, [&](const std::string& group) { return wish_.prune || said_.groups.contains(group); });
  for (const auto& [group, members] : said_.groups) {
    if (members.value.contains(user.name())) groups.insert(group);
  }
  user.mutable_groups()->Assign(groups.begin(), groups.end());
  auto facts = [](const store::v1::User& of) {
    return Details{of.admin() ? "admin" : "member", "subject " + json::quote(of.subject())};
  };
  const auto was = snapshot_.accounts.users.find(user.name());
  if (was == snapshot_.accounts.users.end()) {
    step("add", "user", user.name(), user.subject().empty() ? Details{facts(user)[0]} : facts(user));
    if (!user.subject().empty()) plan_.changes.deletes.push_back(identity::removal_key(user));
  } else if (facts(was->second) != facts(user) || was->second.issuer() != user.issuer()) {
    step("change", "user", user.name(), differences(facts(was->second), facts(user)));
    std::ranges::copy(gateway::ended_by_relinking(snapshot_, user), std::back_inserter(plan_.changes.deletes));
  } else if (std::ranges::equal(was->second.groups(), user.groups())) {
    return;
  }
  put(key::users + user.name(), user);
}

void Planner::plan_groups() {
  const auto& before = present_.configuration.groups;
  for (const auto& [group, members] : before) {
    if (wish_.prune && !said_.groups.contains(group)) step("remove", "group", group);
  }
  for (const auto& [group, members] : said_.groups) {
    const std::set<std::string> was = before.contains(group) ? before.at(group).value : std::set<std::string>();
    if (was != members.value)
      step(was.empty() ? "add" : "change", "group", group,
           differences({was.begin(), was.end()}, {members.value.begin(), members.value.end()}));
  }
}

}  // namespace mcphub::config
