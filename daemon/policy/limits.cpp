#include "daemon/policy/limits.h"

#include <algorithm>

namespace mcphub::policy {

std::optional<Limits::Excess> Limits::check(Rules limits, const std::string& user, TimePoint now) const {
  std::optional<Excess> worst;
  for (const Rule* rule : limits) {
    const auto found = ends_.find({rule->id(), user});
    if (found == ends_.end() || found->second.size() < rule->count || found->second.front() <= now) continue;
    const auto wait = std::chrono::ceil<Duration>(found->second.front() - now);
    if (!worst || wait > worst->wait) worst = {rule, wait};
  }
  return worst;
}

void Limits::charge(Rules limits, const std::string& user, TimePoint now) {
  for (const Rule* rule : limits) {
    std::deque<TimePoint>& ends = ends_[{rule->id(), user}];
    while (!ends.empty() && ends.front() <= now) ends.pop_front();
    ends.push_back(now + rule->window);
  }
  if (ends_.size() < sweep_at_) return;
  std::erase_if(ends_, [&](const auto& entry) { return entry.second.back() <= now; });
  sweep_at_ = std::max<size_t>(64, 2 * ends_.size());
}

void Limits::refund(const std::string& rule, const std::string& user) {
  const auto found = ends_.find({rule, user});
  if (found == ends_.end()) return;
  found->second.pop_back();
  if (found->second.empty()) ends_.erase(found);
}

}  // namespace mcphub::policy
