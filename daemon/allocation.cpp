#include "daemon/allocation.h"

#include <malloc.h>
#include <cstdlib>
#include <new>
#include "daemon/block_cache.h"

namespace mcphub {
namespace {

[[maybe_unused]] constinit BlockCache loops_cache;
constinit thread_local bool is_loop_thread = false;

}  // namespace

void tune_allocation() {
  is_loop_thread = true;
  // Left to itself glibc faults in the pages of each large message anew, and yet holds on to the very largest.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 16 << 20);
  mallopt(M_ARENA_MAX, 2);
}

}  // namespace mcphub

// A sanitizer has to see each block come and go.
#ifndef MCPHUB_SANITIZED

void* operator new(size_t size) {
  void* block = mcphub::is_loop_thread ? mcphub::loops_cache.take(size) : nullptr;
  if (block == nullptr) block = std::malloc(mcphub::BlockCache::rounded(size));
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void operator delete(void* block) noexcept {
  std::free(block);
}

void operator delete(void* block, size_t size) noexcept {
  if (!mcphub::is_loop_thread || size > mcphub::BlockCache::largest) return std::free(block);
  // It is full of sizes that were common once, and may not be now.
  if (mcphub::loops_cache.is_full()) mcphub::loops_cache.clear(std::free);
  if (block != nullptr) mcphub::loops_cache.keep(block, size);
}

#endif
