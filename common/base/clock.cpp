#include "common/base/clock.h"

#include <fmt/chrono.h>

namespace mcphub {

int64_t unix_millis() {
  return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string format_time(int64_t millis) {
  return fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z", fmt::gmtime(millis / 1000), millis % 1000);
}

}  // namespace mcphub
