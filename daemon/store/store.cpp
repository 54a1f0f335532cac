#include "daemon/store/store.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/units.h"

namespace mcphub::store {

Result<> Transaction::check_size() const {
  size_t bytes = 0;
  for (const Put& one : puts) bytes += one.key.size() + one.value.size();
  if (bytes <= max_bytes && conditions.size() + puts.size() + deletes.size() <= max_keys) return {};
  return fail(ErrorCode::invalid, "the change is too large to store",
              fmt::format("one change holds at most {} and {} keys", format_size(max_bytes), max_keys));
}

void Transaction::put(Entry entry) {
  const Duration left(std::max<int64_t>(entry.expires_ms - unix_millis(), 1));
  puts.push_back(
      {std::move(entry.key), std::move(entry.value), entry.expires_ms == 0 ? std::nullopt : std::optional(left)});
}

}  // namespace mcphub::store
