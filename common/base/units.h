#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/clock.h"
#include "common/base/result.h"

namespace mcphub {

/// Reads `500ms`, `30s`, `10m`, `24h` or `7d`: above zero, and at most 100 years.
Result<Duration> parse_duration(std::string_view text);

/// Reads `512B`, `64KB`, `32MB` or `1GB`, in powers of 1,024: above zero, and at most 1,024 GB.
Result<uint64_t> parse_size(std::string_view text);

/// Reads a whole number above zero.
Result<uint64_t> parse_count(std::string_view text);

/// Each in the largest unit that loses nothing.
std::string format_duration(Duration duration);
std::string format_size(uint64_t bytes);

/// Roughly, for a person: `40 seconds`, `3 hours`.
std::string format_age(Duration age);

}  // namespace mcphub
