#include "common/base/find_byte.h"
#include <gtest/gtest.h>
#include "common/base/key_formats.h"

namespace mcphub {
namespace {

TEST(FindByte, FindsTheFirstAtEveryPlaceOfEveryLength) {
  for (size_t size = 2; size < 50; ++size) {
    for (size_t place = 1; place < size; ++place) {
      std::string text(size, 'a');
      text.back() = text[place] = '\xff';
      text[place - 1] = 'b';
      EXPECT_EQ(find_byte(text, 0, [](auto c) { return c > 0x7f; }), place);
      EXPECT_EQ(find_byte<1>(text, 1, [](auto /*c*/, auto last) { return last == 'b'; }), place);
      EXPECT_EQ(find_byte(text, place, [](auto c) { return c == 'b'; }), size);
    }
  }
}

TEST(KeyFormats, TheQuickCheckPassesTheShortestOfEachWhereverItStands) {
  for (const std::string& key : {"AKIA" + std::string(16, 'A'), "sk_live_" + std::string(16, 'a'),
                                 std::string("-----BEGIN ") + "PRIVATE KEY----- a"}) {
    for (std::string before; before.size() < 50; before.insert(0, before.size() % 7 == 0 ? " " : "w")) {
      ASSERT_TRUE(mask_keys(before + key).contains(mask)) << before << key;
      EXPECT_TRUE(may_hold_key(before + key)) << before << key;
    }
  }
  EXPECT_FALSE(may_hold_key("Which of the open issues mention the next release?"));
}

}  // namespace
}  // namespace mcphub
