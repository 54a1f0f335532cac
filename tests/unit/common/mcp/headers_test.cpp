#include "common/mcp/headers.h"
#include <gtest/gtest.h>
#include "tests/unit/support/helpers.h"

namespace mcphub::mcp {
namespace {

using mcphub::testing::Dice;

std::string schema_with(std::string_view properties) {
  return std::string(R"({"type":"object","properties":)").append(properties) + "}";
}

TEST(HeaderValues, AreEncodedOnlyWhereTheyMustBe) {
  EXPECT_EQ(encode_header_value("us west"), "us west");
  EXPECT_EQ(encode_header_value(""), "");
  EXPECT_EQ(encode_header_value(" a"), "=?base64?IGE=?=");
  EXPECT_EQ(encode_header_value("a\r\nb"), "=?base64?YQ0KYg==?=");
  EXPECT_EQ(encode_header_value("=?base64?x"), "=?base64?x");
}

TEST(HeaderValues, AnyTextSurvivesAndNoneBreaksALine) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    const std::string text = Dice(seed).text(5, {"=?base64?", "?=", " ", "\t", "\r", "\n", "é", "a", "QQ=="});
    const std::string encoded = encode_header_value(text);
    ASSERT_EQ(decode_header_value(encoded), text) << "seed " << seed;
    ASSERT_EQ(encoded.find_first_of("\r\n\t"), std::string::npos) << "seed " << seed;
  }
}

TEST(HeaderParameters, AreFoundThroughNestedProperties) {
  auto found = find_header_parameters(schema_with(
      R"({"a":{"properties":{"b":{"type":"integer","x-mcp-header":"B"}}},"x-mcp-header":{"type":"string"}})"));
  ASSERT_TRUE(found) << found.error();
  ASSERT_EQ(found->size(), 1U);
  const HeaderParameter& b = found->front();
  EXPECT_EQ(b.header, "Mcp-Param-B");
  EXPECT_EQ(b.value_in(R"({"a":{"b":4.2e1}})"), "42");
  EXPECT_TRUE(b.agrees("42.0", R"({"a":{"b":42}})"));
  EXPECT_TRUE(b.agrees(std::nullopt, R"({"a":{"b":null}})"));
  EXPECT_FALSE(b.agrees(std::nullopt, R"({"a":{"b":42}})"));
  EXPECT_FALSE(b.agrees("42", "{}"));
  EXPECT_FALSE(b.agrees("9007199254740992", R"({"a":{"b":9007199254740993}})"));
}

TEST(HeaderParameters, AMarkThatBreaksARuleIsADefect) {
  for (const char* properties :
       {R"({"a":{"type":"string","x-mcp-header":""}})", R"({"a":{"type":"string","x-mcp-header":"a\r\nb"}})",
        R"({"a":{"type":"number","x-mcp-header":"A"}})", R"({"a":{"items":{"type":"string","x-mcp-header":"A"}}})",
        R"({"a":{"anyOf":[{"type":"string","x-mcp-header":"A"}]}})",
        R"({"a":{"type":"string","x-mcp-header":"A"},"b":{"type":"string","x-mcp-header":"a"}})"}) {
    EXPECT_FALSE(find_header_parameters(schema_with(properties))) << properties;
  }
}

}  // namespace

}  // namespace mcphub::mcp
