#include "common/mcp/form.h"
#include <gtest/gtest.h>
#include "common/base/clock.h"
#include "common/base/crypto.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::mcp {
namespace {

TEST(Form, GivesBackWhatWasPutIn) {
  testing::Dice dice(3);
  for (int round = 0; round < 200; ++round) {
    const std::string value = dice.text(8, {"a", " ", "+", "&", "=", "%", "%20", "#", "é", "\n", "?>~"});
    EXPECT_EQ(Form::parse(Form{{{"k", value}, {"z", "1"}}}.text()).get("k"), value);
    EXPECT_EQ(decode_base64url(base64url(value)), value);
  }
  EXPECT_EQ(Form::parse("a=1+2&a=3&b").get("a"), "1 2");
  EXPECT_EQ((Form{{{"a", "1"}}}.added_to("https://example.com/?x=y#z")), "https://example.com/?x=y&a=1");
}

TEST(Time, IsReadWithAnyOffset) {
  EXPECT_EQ(parse_time("1970-01-02T00:00:00Z"), 86'400'000);
  EXPECT_EQ(parse_time("1970-01-02T01:30:00.123456+01:30"), 86'400'123);
  for (const char* text : {"", "1970-01-02", "1970-01-02T00:00:00", "1970-13-02T00:00:00Z", "1970-01-02T00:00:00Z "})
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
}

}  // namespace
}  // namespace mcphub::mcp
