#pragma once

#include <memory>
#include <string>
#include <string_view>
#include "common/base/clock.h"

namespace mcphub::policy {

/// A compiled JSON Schema, of 2020-12 or, if it says so, draft-07. `format` is not asserted. No other document is
/// fetched: what a reference to one describes passes, as does what a pattern that cannot be compiled would judge.
/// Any thread may use it.
class Schema {
 public:
  explicit Schema(std::string_view text);

  struct Finding {
    enum Kind { valid, invalid, out_of_time, too_deep };
    Kind kind = valid;
    /// Of `invalid`: the path from `arguments` on, and what is wrong there.
    std::string message;
  };

  Finding check(std::string_view value, Duration time) const;

  /// Whether every reference and pattern in it is understood.
  bool is_whole() const;

  struct Compiled;

 private:
  std::shared_ptr<const Compiled> compiled_;
};

}  // namespace mcphub::policy
