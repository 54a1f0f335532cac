#include "daemon/admin/rule_checks.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "common/base/units.h"

namespace mcphub::admin {

Error no_such_rule(std::string_view id) {
  return {ErrorCode::not_found,
          fmt::format("there is no rule with the id '{}'", excerpt(id)),
          {},
          "mcphub rules list shows the rules"};
}

Result<policy::Rule> prepare_rule(const Context& context, const v1::Rule& said, const std::string& lifetime) {
  if (said.kind() == "consent") return fail(ErrorCode::invalid, "a consent is given only at an approval");
  store::v1::StoredRule stored;
  v1::Rule& rule = *stored.mutable_rule() = said;
  rule.DiscardUnknownFields();
  rule.clear_expires();
  rule.set_created(format_time(unix_millis()));
  rule.set_created_by(context.caller.user);
  if (!lifetime.empty()) {
    const auto life = parse_duration(lifetime);
    if (!life) return fail(life.error());
    stored.set_expires_ms(unix_millis() + life->count());
    rule.set_expires(format_time(stored.expires_ms()));
  }
  const gateway::Snapshot& snapshot = *context.hub.snapshots.current();
  for (const gateway::Kind kind : {gateway::Kind::tool, gateway::Kind::prompt}) {
    const auto found = gateway::View(snapshot, context.caller, {}).find(kind, said.target());
    if (found && found->item->public_name == said.target() &&
        found->item->name.find_first_of("*?") == std::string::npos)
      rule.set_target(found->server->name() + "__" + found->item->name);
  }
  return policy::Rule::compile(std::move(stored));
}

std::vector<std::string> warnings_about(const gateway::Snapshot& snapshot, const policy::Rule& rule) {
  const v1::Rule& said = rule.said();
  const identity::Caller nobody;
  const gateway::View view(snapshot, nobody, {});
  std::vector<const gateway::Item*> items;
  bool covers_any = false;
  for (const auto& [name, server] : snapshot.servers) {
    if (!rule.may_concern(name)) continue;
    covers_any = covers_any || rule.covers(view.attempt({&server}));
    covers_any = covers_any || server.listings().empty();
    for (const gateway::Server* one : server.listings()) {
      for (const auto* all : {&one->directory->tools.all, &one->directory->prompts.all}) {
        for (const gateway::Item& item : *all) {
          if (rule.covers(view.attempt({one, &item}))) items.push_back(&item);
        }
      }
    }
  }
  std::vector<std::string> warnings;
  if (!covers_any && items.empty())
    warnings.push_back(fmt::format("nothing that is installed matches '{}'", said.target()));

  std::vector<policy::ArgumentPath> paths = rule.keys;
  for (const auto* conditions : {&rule.when, &rule.unless}) {
    for (const policy::Condition& condition : *conditions) paths.push_back(condition.path());
  }
  for (const policy::ArgumentPath& path : paths) {
    if (!items.empty() &&
        std::ranges::none_of(items, [&](const gateway::Item* item) { return path.may_be_taken_by(item->definition); }))
      warnings.push_back(fmt::format("no tool that it covers has an argument '{}'", path.text()));
  }
  const auto& users = snapshot.accounts.users;
  for (const auto* names : {&said.users(), &said.except_users()}) {
    for (const std::string& user : *names) {
      if (!users.contains(user)) warnings.push_back(identity::no_such_user(user).message);
    }
  }
  for (const std::string& client : said.clients()) {
    if (client != "cli" && client != identity::console_client &&
        std::ranges::none_of(snapshot.accounts.tokens, [&](const auto& token) {
          return token.second.client() == client && !token.second.console();
        }))
      warnings.push_back(fmt::format("no token is for the client '{}'", client));
  }
  for (const auto* names : {&said.groups(), &said.except_groups(), &said.approvers()}) {
    for (const std::string& group : *names) {
      if (std::ranges::none_of(users, [&](const auto& user) { return snapshot.accounts.is_in(user.first, group); }))
        warnings.push_back(
            fmt::format("nobody is in the group '{0}'; add someone with mcphub user edit NAME --group {0}", group));
    }
  }
  return warnings;
}

}  // namespace mcphub::admin
