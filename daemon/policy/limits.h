#pragma once

#include <deque>
#include <functional>
#include <map>
#include "daemon/policy/rule.h"

namespace mcphub::policy {

/// The recent calls of each user under each limit. They are kept in memory only. Event-loop thread only.
class Limits {
 public:
  struct Excess {
    const Rule* rule;
    Duration wait;
  };

  /// Of the limits that one more call would pass, the one that holds it back the longest.
  std::optional<Excess> check(Rules limits, const std::string& user, TimePoint now) const;

  void charge(Rules limits, const std::string& user, TimePoint now);

  /// Takes back the charge for a call that was not sent after all.
  void refund(const std::string& rule, const std::string& user);

  /// Counts a call that another node has charged.
  void count(const std::string& rule, const std::string& user, TimePoint end, TimePoint now);
  /// Takes that back.
  void uncount(const std::string& rule, const std::string& user);

  /// Hears of each charge with its rule's window, and of each refund with none.
  std::function<void(const std::string& rule, const std::string& user, Duration window)> on_change;

 private:
  /// When each call stops counting, by rule and user.
  std::map<std::pair<std::string, std::string>, std::deque<TimePoint>> ends_;
  size_t sweep_at_ = 64;
};

}  // namespace mcphub::policy
