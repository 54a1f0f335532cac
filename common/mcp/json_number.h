#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace mcphub::json {

/// The exact value of a JSON number of any length: `digits` times ten to the power of `exponent`.
struct Decimal {
  explicit Decimal(std::string_view number);

  bool is_integer() const { return exponent >= 0; }
  /// True also where the divisor has over 18 digits, and the answer is not known.
  bool is_multiple_of(const Decimal& divisor) const;

  std::strong_ordering operator<=>(const Decimal& other) const;
  bool operator==(const Decimal&) const = default;

  bool negative = false;
  std::string digits;  ///< With no zero at either end, and so empty for zero.
  int64_t exponent = 0;
};

}  // namespace mcphub::json
