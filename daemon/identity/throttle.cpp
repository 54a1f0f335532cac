#include "daemon/identity/throttle.h"

#include <algorithm>
#include <utility>

namespace mcphub::identity {
namespace {

constexpr unsigned free_failures = 10;
constexpr Duration failure_memory = 1min;
constexpr Duration first_delay = 100ms;
constexpr Duration longest_delay = 2s;
constexpr size_t max_addresses = 4096;

}  // namespace

Duration Throttle::note_failure(const std::string& address, TimePoint now) {
  ++total_;
  if (by_address_.size() >= max_addresses && !by_address_.contains(address)) {
    std::erase_if(by_address_, [&](const auto& entry) { return now - entry.second.last > failure_memory; });
    if (by_address_.size() >= max_addresses) return longest_delay;
  }
  Failures& failures = by_address_[address];
  if (now - std::exchange(failures.last, now) > failure_memory) failures.count = 0;
  failures.count = std::min(failures.count + 1, 2 * free_failures);
  if (failures.count <= free_failures) return {};
  return std::min(first_delay * (1U << (failures.count - free_failures - 1)), longest_delay);
}

}  // namespace mcphub::identity
