#pragma once

#include "common/base/loop.h"

namespace mcphub {

/// For work whose cost grows with its input: on a worker if that is large, and otherwise at once.
inline Task<> run_blocking_if(bool is_large, std::function<void()> work) {
  if (!is_large) co_return work();
  co_await run_blocking(std::move(work));
}

}  // namespace mcphub
