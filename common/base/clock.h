#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

namespace mcphub {

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = std::chrono::milliseconds;

inline constexpr TimePoint never = TimePoint::max();

/// Unlike `Clock`, this goes on while the machine is suspended. It is for what other machines rely on.
Duration uptime();

/// Wall-clock time, for what is stored or shown. Deadlines use `Clock`.
int64_t unix_millis();

/// RFC 3339 in UTC, with milliseconds.
std::string format_time(int64_t millis);
/// Reads RFC 3339, with any offset.
std::optional<int64_t> parse_time(const std::string& text);

}  // namespace mcphub
