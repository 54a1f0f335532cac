#include "daemon/gateway/server_rules.h"
#include <gtest/gtest.h>
#include <deque>
#include "common/mcp/naming.h"

namespace mcphub::gateway {
namespace {

using policy::Attempt;
using policy::Rule;

class IndexedRules : public ::testing::Test {
 protected:
  static void add_item(Items& items, const std::string& name) {
    items.all.push_back({.public_name = mcp::public_name("s", name), .name = name, .place = items.all.size()});
  }

  void add_rule(Rule::Kind kind, const std::string& target) {
    Rule& rule = kept.emplace_back();
    rule.kind = kind;
    rule.stored.mutable_rule()->set_target(target);
    all.push_back(&rule);
  }

  Attempt attempt_of(const Item& item, Attempt::Kind kind) const {
    return {.accounts = accounts,
            .server = "s",
            .kind = kind,
            .name = item.name,
            .public_name = item.public_name,
            .place = item.place};
  }

  static std::vector<std::string> targets(const ServerRules& rules, const Attempt& attempt) {
    std::vector<std::string> found;
    for (const Rule* rule : rules.covering(attempt)) found.push_back(rule->said().target());
    return found;
  }

  identity::Accounts accounts;
  std::shared_ptr<Directory> directory = std::make_shared<Directory>();
  std::deque<Rule> kept;
  ServerRules::List all;
};

TEST_F(IndexedRules, EachItemMeetsItsOwnInOrderAndAStrangerMeetsAll) {
  for (const char* name : {"a.b", "get", "put"}) add_item(directory->tools, name);
  add_item(directory->prompts, "greet");
  for (const char* target : {"s__g*", "s", "*__put", "s__a_b_*", "s__a.b"}) add_rule(Rule::deny, target);
  add_rule(Rule::allow, "s__a_?_*");
  const ServerRules rules("s", all, directory);
  using Targets = std::vector<std::string>;
  EXPECT_EQ(targets(rules, attempt_of(directory->tools.all[0], Attempt::tool)), (Targets{"s", "s__a_b_*", "s__a.b"}));
  EXPECT_EQ(targets(rules, attempt_of(directory->tools.all[1], Attempt::tool)), (Targets{"s__g*", "s"}));
  EXPECT_EQ(targets(rules, attempt_of(directory->tools.all[2], Attempt::tool)), (Targets{"s", "*__put"}));
  EXPECT_EQ(targets(rules, attempt_of(directory->prompts.all[0], Attempt::prompt)), (Targets{"s__g*", "s"}));
  EXPECT_EQ(rules.covering(attempt_of({.public_name = "s__put", .name = "put"}, Attempt::tool)).size(), all.size());
  EXPECT_EQ(rules.covering({.accounts = accounts, .server = "s"}).size(), all.size());
}

TEST_F(IndexedRules, ToolsThatTheSameRulesCoverShareOneList) {
  for (const char* name : {"get", "list", "put"}) add_item(directory->tools, name);
  for (const char* target : {"*", "s__*", "s__put"}) add_rule(Rule::ask, target);
  const ServerRules rules("s", all, directory);
  auto of = [&](size_t at) { return rules.covering(attempt_of(directory->tools.all[at], Attempt::tool)); };
  EXPECT_EQ(of(0).data(), of(1).data());
  EXPECT_EQ(of(0).size(), 2U);
  EXPECT_EQ(of(2).size(), 3U);
}

TEST_F(IndexedRules, PastItsRoomAToolMeetsAllRules) {
  for (int at = 0; at < 100; ++at) {
    add_item(directory->tools, std::to_string(1000 + at));
    add_rule(Rule::ask, "s");
    add_rule(Rule::deny, directory->tools.all.back().public_name);
  }
  const ServerRules rules("s", all, directory);
  EXPECT_EQ(rules.covering(attempt_of(directory->tools.all.front(), Attempt::tool)).size(), 101U);
  EXPECT_EQ(rules.covering(attempt_of(directory->tools.all.back(), Attempt::tool)).size(), 200U);
}

}  // namespace
}  // namespace mcphub::gateway
