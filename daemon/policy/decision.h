#pragma once

#include "daemon/policy/rule.h"
#include "daemon/store/settings.h"

namespace mcphub::policy {

using Groups = std::vector<std::string>;

/// What the rules make of an attempt. Listing and calling both go by it.
struct Decision {
  enum Effect { allow, ask, deny };

  Effect effect = deny;
  const Rule* rule = nullptr;  ///< Null if the server's default decides.
  Rule::Match match{};
  /// Other arguments, or another resource, may get another effect. Only where the attempt leaves them open; the effect
  /// is then `deny` only if it is for all.
  bool conditional = false;
  /// Whoever approves is in a group of each, and is not the caller. Empty if the caller may.
  std::vector<Groups> approvers;

  std::string_view effect_name() const;
  std::string rule_id() const { return rule != nullptr ? rule->id() : "default"; }
  std::string reason() const;
};

/// The strictest rule that applies wins, whatever their order.
Decision decide(Rules rules, store::ServerSettings::Default fallback, const Attempt& attempt);

/// Whether that person may approve a call of that user's.
bool may_approve(const identity::Accounts& accounts, std::string_view person, std::string_view user,
                 const std::vector<Groups>& approvers);

}  // namespace mcphub::policy
