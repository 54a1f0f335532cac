#pragma once

#include <span>
#include "common/base/clock.h"
#include "daemon/identity/accounts.h"
#include "daemon/policy/condition.h"
#include "daemon/policy/risk.h"
#include "mcphub/store/v1/policy.pb.h"

namespace mcphub::policy {

/// Who would do what.
struct Attempt {
  enum Kind { tool, prompt, resource };

  const identity::Accounts& accounts;
  std::string_view user;
  std::string_view client;
  std::string_view server;
  Kind kind = resource;
  /// Of a tool or a prompt: the server's own name, and the one that hosts see.
  std::string_view name;
  std::string_view public_name;
  Risk risk = Risk::read;
  /// Of a resource: the server's own. Empty for any.
  std::string_view uri;
  /// Absent for whatever they may be.
  std::optional<std::string_view> arguments;
  /// Of a tool or a prompt, if it is known.
  std::string_view definition;
  /// Shortcuts, which may be left out: its place in its list, and the arguments that its schema names at the top.
  size_t place = 0;
  const ArgumentNames* named_arguments = nullptr;
};

Result<> check_target(const std::string& target);
/// Whether the target names that server, or that tool or prompt of it.
bool target_covers(std::string_view target, std::string_view server, std::string_view name);

/// A rule or a guard, ready to be applied.
struct Rule {
  enum Kind { allow, ask, deny, limit, once, redact, consent };

  /// Checks it, and fills in its id and its text.
  static Result<Rule> compile(store::v1::StoredRule stored);

  const v1::Rule& said() const { return stored.rule(); }
  const std::string& id() const { return said().id(); }

  /// False if it can concern nothing of that server's.
  bool may_concern(std::string_view server) const;
  bool covers(std::string_view server, std::string_view name, std::string_view public_name) const;
  bool covers(const Attempt& attempt) const { return covers(attempt.server, attempt.name, attempt.public_name); }
  /// Why it is not for that caller at this time; null if it is.
  const char* excuses(const Attempt& attempt) const;

  struct Match {
    /// `unclear` only if the attempt leaves its arguments or its resource open, and they matter.
    Truth applies;
    const char* reason;
    const Condition* condition = nullptr;

    std::string text() const;
  };
  Match match(const Attempt& attempt) const;

  store::v1::StoredRule stored;
  Kind kind{};
  std::vector<Condition> when;
  std::vector<Condition> unless;
  size_t count = 0;   ///< Of a limit.
  Duration window{};  ///< Of a limit or a once rule.
  std::vector<ArgumentPath> keys;
  std::vector<std::shared_ptr<const re2::RE2>> patterns;
};

using Rules = std::span<const Rule* const>;

/// Of the rules of that kind, those that apply or may.
std::vector<const Rule*> rules_for(Rules rules, Rule::Kind kind, const Attempt& attempt);

}  // namespace mcphub::policy
