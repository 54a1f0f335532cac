#include "common/base/clock.h"

#include <fmt/chrono.h>
#include <cctype>
#include <ctime>

namespace mcphub {

Duration uptime() {
  timespec now{};
  clock_gettime(CLOCK_BOOTTIME, &now);
  return std::chrono::seconds(now.tv_sec) + Duration(now.tv_nsec / 1'000'000);
}

int64_t unix_millis() {
  return std::chrono::duration_cast<Duration>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string format_time(int64_t millis) {
  // Under load many audit records share a millisecond.
  thread_local std::pair<int64_t, std::string> last;
  if (last.first != millis || last.second.empty())
    last = {millis, fmt::format("{:%Y-%m-%dT%H:%M:%S}.{:03}Z", fmt::gmtime(millis / 1000), millis % 1000)};
  return last.second;
}

std::optional<int64_t> parse_time(const std::string& text) {
  std::tm date{};
  const char* rest = strptime(text.c_str(), "%Y-%m-%dT%H:%M:%S", &date);
  if (rest == nullptr) return std::nullopt;
  int64_t millis = 0;
  if (*rest == '.') {
    for (int64_t unit = 100; std::isdigit(static_cast<unsigned char>(*++rest)) != 0; unit /= 10)
      millis += (*rest - '0') * unit;
  }
  std::tm zone{};
  if (strptime(rest, "%z", &zone) != text.c_str() + text.size()) return std::nullopt;
  return (timegm(&date) - zone.tm_gmtoff) * 1000 + millis;
}

}  // namespace mcphub
