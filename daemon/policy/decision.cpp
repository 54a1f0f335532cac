#include "daemon/policy/decision.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <utility>

namespace mcphub::policy {

std::string_view Decision::effect_name() const {
  return std::array<std::string_view, 3>{"allow", "ask", "deny"}.at(effect);
}

std::string Decision::reason() const {
  if (rule == nullptr) return match.reason;
  return fmt::format("the rule {} ({}) applies{}", rule->id(), rule->said().text(),
                     match.condition != nullptr ? ": " + match.text() : "");
}

Decision decide(Rules rules, store::ServerSettings::Default fallback, const Attempt& attempt) {
  using Default = store::ServerSettings::Default;
  // By the kind of rule.
  std::array<Decision, Rule::consent + 1> found;
  std::vector<Groups> approvers;
  const Rule* possible_allow = nullptr;
  bool conditional = false;
  for (const Rule* rule : rules) {
    if (rule->kind > Rule::deny && rule->kind != Rule::consent) continue;
    const Rule::Match match = rule->match(attempt);
    conditional = conditional || match.applies == Truth::unclear;
    if (match.applies == Truth::unclear && rule->kind == Rule::allow) possible_allow = rule;
    if (match.applies != Truth::yes) continue;
    const auto& groups = rule->said().approvers();
    if (!groups.empty()) approvers.emplace_back(groups.begin(), groups.end());
    if (found[rule->kind].rule == nullptr || !groups.empty()) found[rule->kind] = {.rule = rule, .match = match};
  }

  auto by_rule = [&](Rule::Kind kind, Decision::Effect effect) {
    return Decision{effect, found[kind].rule, found[kind].match, conditional && effect != Decision::deny,
                    effect == Decision::ask ? approvers : std::vector<Groups>()};
  };
  auto by_default = [&](Decision::Effect effect, const char* reason) {
    return Decision{effect, nullptr, {Truth::yes, reason}, conditional && effect != Decision::deny};
  };
  if (found[Rule::deny].rule != nullptr) return by_rule(Rule::deny, Decision::deny);
  if (fallback == Default::deny && found[Rule::allow].rule == nullptr) {
    if (possible_allow == nullptr)
      return by_default(Decision::deny, "no rule allows it, and the server's default is deny");
    found[Rule::allow] = {.rule = possible_allow};
  }
  if (found[Rule::ask].rule != nullptr) return by_rule(Rule::ask, Decision::ask);
  if (found[Rule::allow].rule != nullptr) return by_rule(Rule::allow, Decision::allow);
  if (fallback == Default::allow)
    return by_default(Decision::allow, "no rule applies, and the server's default is allow");
  if (attempt.risk == Risk::read)
    return by_default(Decision::allow, "no rule applies, and the server's default, ask-writes, lets reading pass");
  if (found[Rule::consent].rule != nullptr) return by_rule(Rule::consent, Decision::allow);
  return by_default(Decision::ask,
                    "no rule applies, and the server's default, ask-writes, asks about whatever does more than read");
}

bool may_approve(const identity::Accounts& accounts, std::string_view person, std::string_view user,
                 const std::vector<Groups>& approvers) {
  const auto account = accounts.users.find(person);
  if (account == accounts.users.end()) return false;
  if (approvers.empty()) return person == user || account->second.admin();
  return person != user && std::ranges::all_of(approvers, [&](const Groups& groups) {
           return std::ranges::any_of(groups, [&](const std::string& group) { return accounts.is_in(person, group); });
         });
}

}  // namespace mcphub::policy
