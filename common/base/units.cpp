#include "common/base/units.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <optional>
#include <span>

#include "common/base/text.h"

namespace mcphub {
namespace {

struct Unit {
  std::string_view suffix;
  uint64_t factor;
};

constexpr std::array<Unit, 5> duration_units{
    {{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}}};
constexpr std::array<Unit, 4> size_units{{{"GB", 1U << 30U}, {"MB", 1U << 20U}, {"KB", 1U << 10U}, {"B", 1}}};
constexpr std::array<Unit, 1> no_units{{{"", 1}}};

std::optional<uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units, uint64_t most) {
  text = trim(text);
  uint64_t number = 0;
  auto [rest, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc{} || number == 0) return std::nullopt;
  for (const Unit& unit : units) {
    if (equal_ignoring_case(trim({rest, text.end()}), unit.suffix) && number <= most / unit.factor) {
      return number * unit.factor;
    }
  }
  return std::nullopt;
}

std::string format_quantity(uint64_t number, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    if (number >= unit.factor && number % unit.factor == 0)
      return fmt::format("{}{}", number / unit.factor, unit.suffix);
  }
  return fmt::format("0{}", units.back().suffix);
}

}  // namespace

Result<Duration> parse_duration(std::string_view text) {
  if (auto millis = parse_quantity(text, duration_units, 36'525 * duration_units[0].factor)) return Duration(*millis);
  return fail(ErrorCode::invalid, fmt::format("'{}' is not a duration", text), {},
              "write a whole number above zero and a unit: 500ms, 30s, 10m, 24h or 7d");
}

Result<uint64_t> parse_size(std::string_view text) {
  if (auto bytes = parse_quantity(text, size_units, 1024 * size_units[0].factor)) return *bytes;
  return fail(ErrorCode::invalid, fmt::format("'{}' is not a size", text), {},
              "write a whole number above zero and a unit: 64KB, 32MB or 1GB");
}

Result<uint64_t> parse_count(std::string_view text) {
  if (auto count = parse_quantity(text, no_units, UINT32_MAX)) return *count;
  return fail(ErrorCode::invalid, fmt::format("'{}' is not a whole number above zero", text));
}

std::string format_duration(Duration duration) {
  return format_quantity(static_cast<uint64_t>(duration.count()), duration_units);
}

std::string format_size(uint64_t bytes) {
  return format_quantity(bytes, size_units);
}

std::string format_age(Duration age) {
  for (const auto& [unit, name] : {std::pair<Duration, const char*>{24h, "days"}, {1h, "hours"}, {1min, "minutes"}}) {
    if (age >= 2 * unit) return fmt::format("{} {}", age / unit, name);
  }
  return fmt::format("{} second{}", age / 1s, age / 1s == 1 ? "" : "s");
}

}  // namespace mcphub
