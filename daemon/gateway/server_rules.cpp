#include "daemon/gateway/server_rules.h"
#include <algorithm>
#include <map>

namespace mcphub::gateway {
namespace {

/// The lists together hold at most this many rules for each rule and each item that there is.
constexpr size_t most_listed_for_each = 8;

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
  if (!all.empty()) index(server);
}

void ServerRules::index(std::string_view server) {
  // Places in `all`. What covers the server itself is not tried on each item.
  using Places = std::vector<size_t>;
  Places wide;
  Places narrow;
  for (size_t at = 0; at < all.size(); ++at) (all[at]->covers(server, {}, {}) ? wide : narrow).push_back(at);

  size_t room = most_listed_for_each * (all.size() + directory_->tools.all.size() + directory_->prompts.all.size());
  std::map<Places, uint32_t> known;
  for (const Items* items : {&directory_->tools, &directory_->prompts}) {
    for (const Item& item : items->all) {
      Places own;
      std::ranges::copy_if(narrow, std::back_inserter(own),
                           [&](size_t at) { return all[at]->covers(server, item.name, item.public_name); });
      const auto [entry, is_new] = known.try_emplace(own, lists_.size());
      if (is_new) {
        if (wide.size() + own.size() > room) return;
        room -= wide.size() + own.size();
        Places both;
        std::ranges::merge(wide, own, std::back_inserter(both));
        std::ranges::transform(both, std::back_inserter(lists_.emplace_back()), [&](size_t at) { return all[at]; });
      }
      list_of_item_.push_back(entry->second);
    }
  }
}

policy::Rules ServerRules::covering(const policy::Attempt& attempt) const {
  if (list_of_item_.empty() || attempt.kind == policy::Attempt::resource) return all;
  const bool is_tool = attempt.kind == policy::Attempt::tool;
  const Items& items = is_tool ? directory_->tools : directory_->prompts;
  // The attempt may be of another directory's item, or of one that is made up.
  if (attempt.place >= items.all.size() || items.all[attempt.place].name.data() != attempt.name.data()) return all;
  const size_t place = (is_tool ? 0 : directory_->tools.all.size()) + attempt.place;
  return place < list_of_item_.size() ? lists_[list_of_item_[place]] : all;
}

}  // namespace mcphub::gateway
