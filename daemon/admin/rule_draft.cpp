#include "daemon/admin/rule_draft.h"

#include <algorithm>

namespace mcphub::admin {

Result<RuleDraft> RuleDraft::make(const Context& context, const v1::Rule* proposed, std::set<std::string> without) {
  if (!context.caller.admin && (proposed != nullptr || !without.empty()))
    return fail(ErrorCode::denied, "only an admin may try out other rules");
  for (const std::string& id : without) {
    if (!context.hub.snapshots.current()->rules.contains(id)) return fail(no_such_rule(id));
  }
  RuleDraft draft;
  draft.without_ = std::move(without);
  if (proposed == nullptr) return draft;
  auto rule = prepare_rule(context, *proposed, {});
  if (!rule) return fail(rule.error());
  // Saving it would replace the same rule.
  draft.without_.insert(rule->id());
  draft.proposed_ = std::move(*rule);
  return draft;
}

std::vector<const policy::Rule*> RuleDraft::rules_of(const gateway::Server& server) const {
  std::vector<const policy::Rule*> rules = server.rules->all;
  std::erase_if(rules, [&](const policy::Rule* rule) { return without_.contains(rule->id()); });
  if (proposed_ && proposed_->may_concern(server.name()))
    rules.insert(std::ranges::lower_bound(rules, proposed_->id(), {}, &policy::Rule::id), &*proposed_);
  return rules;
}

}  // namespace mcphub::admin
