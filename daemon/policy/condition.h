#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>
#include "common/base/result.h"
#include "common/mcp/lookalike.h"

namespace re2 {
class RE2;
}

namespace mcphub::policy {

/// What is `unclear` takes the stricter outcome.
enum class Truth { no, unclear, yes };

using ArgumentNames = std::set<std::string, std::less<>>;

/// The arguments that an input schema names at its top.
ArgumentNames argument_names(std::string_view schema);

/// A dotted path into a call's arguments.
class ArgumentPath {
 public:
  static Result<ArgumentPath> parse(std::string_view text);

  const std::string& text() const { return text_; }

  /// The values there, with each element in place of an array. One is empty where something is missing.
  std::vector<std::string_view> values_in(std::string_view arguments) const;

  /// False if the tool or prompt with that definition says what it takes, and this is not among it. A server ignores
  /// such an argument, so its value proves nothing.
  bool may_be_taken_by(std::string_view definition, const ArgumentNames* named = nullptr) const;

  /// A sentence about a key on the way that a server could take for one of the path's.
  std::optional<std::string> find_lookalike(std::string_view arguments) const;

 private:
  struct Search;

  std::string text_;
  std::vector<std::string> steps_;
  std::map<size_t, mcp::KnownKeys> keys_;  ///< For each step, by the length of the path from there on.
};

/// `ARG OP VALUE`.
class Condition {
 public:
  static Result<Condition> parse(std::string_view text);

  Truth judge(std::string_view arguments, std::string_view user) const;

  const ArgumentPath& path() const { return path_; }
  const std::string& text() const { return text_; }

 private:
  enum class Operator { equal, unequal, less_or_equal, greater_or_equal, less, greater, in, matches, under };

  Result<> read_value(std::string_view text);

  std::string text_;
  ArgumentPath path_;
  Operator operator_{};
  std::vector<std::string> values_;          ///< As JSON. Empty text stands for `$user`.
  std::string operand_;                      ///< Of `matches` and `under`.
  std::shared_ptr<const re2::RE2> pattern_;  ///< Unless it depends on the user.
};

/// The error says what is wrong with the expression.
Result<std::shared_ptr<const re2::RE2>> compile_pattern(const std::string& expression, bool dot_matches_newline);

}  // namespace mcphub::policy
