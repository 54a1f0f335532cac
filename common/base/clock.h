#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace mcphub {

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;
using TimePoint = Clock::time_point;
using Duration = std::chrono::milliseconds;

inline constexpr TimePoint never = TimePoint::max();

/// Wall-clock time, for what is stored or shown. Deadlines use `Clock`.
int64_t unix_millis();

/// RFC 3339 in UTC, with milliseconds.
std::string format_time(int64_t millis);

}  // namespace mcphub
