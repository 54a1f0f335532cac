#pragma once

#include <set>
#include "daemon/admin/rule_checks.h"

namespace mcphub::admin {

/// A change of the rules that is being tried out. Only an admin may make one that is not empty.
class RuleDraft {
 public:
  /// From a request with the fields `proposed` and `without`.
  template <class Request>
  static Result<RuleDraft> of(const Context& context, const Request& request) {
    return make(context, request.has_proposed() ? &request.proposed() : nullptr,
                {request.without().begin(), request.without().end()});
  }

  const std::optional<policy::Rule>& proposed() const { return proposed_; }

  /// What would be in place of the server's rules. They point into this and into the server's snapshot.
  std::vector<const policy::Rule*> rules_of(const gateway::Server& server) const;

 private:
  static Result<RuleDraft> make(const Context& context, const v1::Rule* proposed, std::set<std::string> without);

  std::optional<policy::Rule> proposed_;
  std::set<std::string> without_;
};

}  // namespace mcphub::admin
