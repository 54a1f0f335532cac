#include <gtest/gtest.h>
#include "common/base/crypto.h"

namespace mcphub {
namespace {

TEST(Seal, OpensOnlyUnchangedAndWithItsKeyAndContext) {
  const std::string key = random_bytes(seal_key_size);
  const std::string sealed = seal(key, "the plain text", "context");
  EXPECT_EQ(unseal(key, sealed, "context"), "the plain text");
  EXPECT_FALSE(sealed.contains("plain"));
  EXPECT_NE(seal(key, "the plain text", "context"), sealed);
  EXPECT_FALSE(unseal(key, sealed, "another"));
  EXPECT_FALSE(unseal(random_bytes(seal_key_size), sealed, "context"));
  for (size_t at = 0; at < sealed.size(); ++at) {
    std::string changed = sealed;
    changed[at] = static_cast<char>(changed[at] + 1);
    EXPECT_FALSE(unseal(key, changed, "context")) << at;
    EXPECT_FALSE(unseal(key, sealed.substr(0, at), "context")) << at;
  }
}

}  // namespace

}  // namespace mcphub
