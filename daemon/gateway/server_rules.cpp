#include "daemon/gateway/server_rules.h"

namespace mcphub::gateway {
namespace {

/// Past this size the index would cost more than it saves, for then most rules cover most tools.
constexpr size_t most_indexed = 1U << 16U;

}  // namespace

ServerRules::ServerRules(std::string_view server, List rules, std::shared_ptr<const Directory> directory)
    : all(std::move(rules)), directory_(std::move(directory)) {
  using policy::Rule;
  for (const Rule* rule : all) {
    const bool is_for_resources = !rule->said().resources().empty();
    if (rule->kind == Rule::redact) redactions.push_back(rule);
    if (is_for_resources) for_resources.push_back(rule);
    if (rule->kind == Rule::limit) has_limits = true;
    if (rule->kind == Rule::redact ||
        (rule->kind == Rule::deny && !is_for_resources && rule->when.empty() && rule->unless.empty()))
      hiding.push_back(rule);
  }
  for (const Items* items : {&directory_->tools, &directory_->prompts}) {
    for (const Item& item : items->all) {
      if (all.empty() || by_item_.size() > most_indexed) return;
      for (const Rule* rule : all) {
        if (rule->covers(server, item.name, item.public_name)) by_item_.push_back(rule);
      }
      ends_.push_back(by_item_.size());
    }
  }
}

policy::Rules ServerRules::covering(const policy::Attempt& attempt) const {
  if (ends_.empty() || attempt.kind == policy::Attempt::resource) return all;
  const bool is_tool = attempt.kind == policy::Attempt::tool;
  const Items& items = is_tool ? directory_->tools : directory_->prompts;
  // The attempt may be of another directory's item, or of one that is made up.
  if (attempt.place >= items.all.size() || items.all[attempt.place].name.data() != attempt.name.data()) return all;
  const size_t place = (is_tool ? 0 : directory_->tools.all.size()) + attempt.place;
  if (place >= ends_.size()) return all;
  return {by_item_.begin() + (place == 0 ? 0 : ends_[place - 1]), by_item_.begin() + ends_[place]};
}

}  // namespace mcphub::gateway
