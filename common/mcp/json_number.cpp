#include "common/mcp/json_number.h"

#include <algorithm>
#include <cstdlib>
#include <tuple>

namespace mcphub::json {

Decimal::Decimal(std::string_view number) {
  constexpr int64_t most = int64_t{1} << 60U;
  const size_t power = std::min(number.find_first_of("eE"), number.size());
  if (power < number.size())
    exponent =
        std::clamp<int64_t>(std::strtoll(std::string(number.substr(power + 1)).c_str(), nullptr, 10), -most, most);
  bool in_fraction = false;
  for (const char c : number.substr(0, power)) {
    in_fraction = in_fraction || c == '.';
    if (c == '.' || c == '-') continue;
    if (in_fraction) --exponent;
    if (c != '0' || !digits.empty()) digits += c;
  }
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  if (digits.empty()) exponent = 0;
  negative = number.starts_with('-') && !digits.empty();
}

bool Decimal::is_multiple_of(const Decimal& divisor) const {
  if (digits.empty() || divisor.digits.empty() || divisor.digits.size() > 18) return true;
  if (exponent < divisor.exponent) return false;
  const uint64_t modulus = std::stoull(divisor.digits);
  uint64_t rest = 0;
  for (const char digit : digits) rest = (rest * 10 + (digit - '0')) % modulus;
  // By then the zeros have supplied every factor of two and five that the modulus can have.
  for (int64_t zeros = std::min<int64_t>(exponent - divisor.exponent, 64); zeros > 0; --zeros)
    rest = rest * 10 % modulus;
  return rest == 0;
}

std::strong_ordering Decimal::operator<=>(const Decimal& other) const {
  if (negative != other.negative) return other.negative <=> negative;
  auto size = [](const Decimal& number) {
    return std::tuple(!number.digits.empty(), number.exponent + std::ssize(number.digits),
                      std::string_view(number.digits));
  };
  return negative ? size(other) <=> size(*this) : size(*this) <=> size(other);
}

}  // namespace mcphub::json
