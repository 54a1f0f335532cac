#include "daemon/policy/limits.h"

#include <algorithm>

namespace mcphub::policy {

std::optional<Limits::Excess> Limits::check(Rules limits, const std::string& user, TimePoint now) const {
  std::optional<Excess> worst;
  for (const Rule* rule : limits) {
    const auto found = ends_.find({rule->id(), user});
    if (found == ends_.end() || found->second.size() < rule->count) continue;
    // Nodes that were charged at once may together have passed the limit.
    const TimePoint free_at = found->second[found->second.size() - rule->count];
    if (free_at <= now) continue;
    const auto wait = std::chrono::ceil<Duration>(free_at - now);
    if (!worst || wait > worst->wait) worst = {rule, wait};
  }
  return worst;
}

void Limits::charge(Rules limits, const std::string& user, TimePoint now) {
  for (const Rule* rule : limits) {
    count(rule->id(), user, now + rule->window, now);
    if (on_change) on_change(rule->id(), user, rule->window);
  }
}

void Limits::count(const std::string& rule, const std::string& user, TimePoint end, TimePoint now) {
  std::deque<TimePoint>& ends = ends_[{rule, user}];
  while (!ends.empty() && ends.front() <= now) ends.pop_front();
  ends.push_back(end);
  if (ends_.size() < sweep_at_) return;
  std::erase_if(ends_, [&](const auto& entry) { return entry.second.back() <= now; });
  sweep_at_ = std::max<size_t>(64, 2 * ends_.size());
}

void Limits::refund(const std::string& rule, const std::string& user) {
  uncount(rule, user);
  if (on_change) on_change(rule, user, {});
}

void Limits::uncount(const std::string& rule, const std::string& user) {
  const auto found = ends_.find({rule, user});
  if (found == ends_.end()) return;
  found->second.pop_back();
  if (found->second.empty()) ends_.erase(found);
}

}  // namespace mcphub::policy
