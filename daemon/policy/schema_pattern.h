#pragma once

#include <memory>
#include <optional>
#include <string>
#include "common/base/clock.h"

namespace mcphub::policy {

/// A schema's regular expression. RE2 runs it if it can, in linear time; PCRE2 runs one with lookaround or
/// backreferences, until a deadline.
class SchemaPattern {
 public:
  explicit SchemaPattern(const std::string& expression);

  bool is_understood() const { return linear_ || backtracking_; }

  /// Nothing if the time or the memory ran out.
  std::optional<bool> is_found_in(std::string_view text, TimePoint deadline) const;

 private:
  std::shared_ptr<const void> linear_;
  std::shared_ptr<void> backtracking_;
};

}  // namespace mcphub::policy
