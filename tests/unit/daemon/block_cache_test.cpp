#include "daemon/block_cache.h"
#include <gtest/gtest.h>
#include <cstdlib>
#include <cstring>
#include "tests/unit/support/helpers.h"

namespace mcphub {
namespace {

// The sanitizer fails this if a block is too small for its second use, is handed out twice, or is never freed.
TEST(BlockCache, ABlockServesEverySizeThatItIsGivenOutFor) {
  testing::Dice dice(3);
  BlockCache cache;
  size_t reused = 0;
  for (int round = 0; round < 20'000; ++round) {
    const size_t size = dice.below(BlockCache::largest + 1);
    void* block = cache.take(size);
    reused += block != nullptr ? 1 : 0;
    if (block == nullptr) block = std::malloc(BlockCache::rounded(size));
    std::memset(block, 0xff, size);
    dice.below(4) == 0 ? std::free(block) : cache.keep(block, size);
  }
  EXPECT_GT(reused, 10'000U);
  EXPECT_EQ(cache.take(BlockCache::largest + 1), nullptr);
  cache.clear(std::free);
}

TEST(BlockCache, IsFullAtItsBoundUntilItIsCleared) {
  BlockCache cache;
  size_t kept = 0;
  for (; !cache.is_full(); ++kept) cache.keep(std::malloc(BlockCache::rounded(1016)), 1016);
  EXPECT_EQ(kept, BlockCache::most_bytes / 1016 + 1);
  cache.clear(std::free);
  EXPECT_FALSE(cache.is_full());
  EXPECT_EQ(cache.take(1016), nullptr);
}

}  // namespace
}  // namespace mcphub
