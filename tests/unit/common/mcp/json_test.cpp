#include <gtest/gtest.h>

#include <nlohmann/json.hpp>

#include <fmt/format.h>
#include <algorithm>
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"
#include "common/mcp/message.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::json {
namespace {

using testing::Dice;

std::string any_space(Dice& dice) {
  return dice.text(2, {" ", "\n", "\r\n", "\t"});
}

std::string any_string(Dice& dice) {
  return '"' +
         dice.text(6, {"a", "longer than a word", R"(\")", R"(\\)", R"(\n)", R"(\/)", R"(\u00e9)", R"(\ud83d\ude00)",
                       "世", "}", "]", ",", ":"}) +
         '"';
}

std::string any_value(Dice& dice, int depth) {
  const size_t kind = dice.below(depth > 0 ? 4 : 2);
  if (kind == 0) return any_string(dice);
  if (kind == 1) return dice.pick({"0", "-12", "1.50", "2E+3", "true", "false", "null", "9007199254740993"});
  std::string text = kind == 2 ? "[" : "{";
  for (size_t i = 0, count = dice.below(4); i < count; ++i) {
    text += (i > 0 ? "," : "") + any_space(dice);
    if (kind == 3) text += any_string(dice).insert(1, std::to_string(i)) + any_space(dice) + ":" + any_space(dice);
    text += any_value(dice, depth - 1) + any_space(dice);
  }
  return text + (kind == 2 ? "]" : "}");
}

nlohmann::json rebuilt(std::string_view value) {
  if (is_string(value)) return *as_string(value);
  nlohmann::json out = is_object(value) ? nlohmann::json::object() : nlohmann::json::array();
  for (const auto& [key, member] : members(value)) out[*as_string(key)] = rebuilt(member);
  for (auto element : elements(value)) out.push_back(rebuilt(element));
  return is_object(value) || is_array(value) ? out : nlohmann::json::parse(value);
}

TEST(JsonProperty, ReadsWhatAnotherParserReads) {
  Dice dice(1);
  for (int round = 0; round < 2000; ++round) {
    const std::string text = any_value(dice, 4);
    ASSERT_FALSE(check(text, {.unique_keys = true})) << text;
    ASSERT_EQ(rebuilt(text), nlohmann::json::parse(text)) << text;
  }
}

TEST(JsonProperty, RefusesWhatAnotherParserRefuses) {
  Dice dice(2);
  int refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = any_value(dice, 3);
    text.replace(dice.below(text.size()), dice.below(2),
                 dice.pick({"", ",", "\"", "\\", "}", "]", "0", "-", ".", "\n", "\x01", "\xff"}));
    // The other parser refuses these, though the grammar has them.
    if (text.contains("\\u") || text.contains("E+")) continue;
    refused += static_cast<int>(check(text).has_value());
    ASSERT_EQ(!check(text), nlohmann::json::accept(text)) << text;
  }
  EXPECT_GT(refused, 1000);
}

TEST(JsonProperty, SplicingChangesOnlyTheNameAndTheLineBreaks) {
  Dice dice(3);
  for (int round = 0; round < 2000; ++round) {
    std::string arguments = any_value(dice, 4);
    const std::string id = dice.pick({R"("a\u0062")", "1", "123456789012345678901234567890"});
    auto message = mcp::read_message(
        fmt::format(
            R"({{"params":{{"z":1, "name" : "x","arguments":{}{}{}}},"method":"tools/call","jsonrpc":"2.0","id":{}}})",
            any_space(dice), arguments, any_space(dice), id),
        mcp::Sender::host, 256);
    ASSERT_TRUE(message) << arguments;
    message->body.set("name", R"("y")");
    std::ranges::replace_if(arguments, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    ASSERT_EQ(
        mcp::write_message(*message),
        fmt::format(R"({{"jsonrpc":"2.0","id":{},"method":"tools/call","params":{{"z":1,"name":"y","arguments":{}}}}})",
                    id, arguments));
  }
}

TEST(Json, AcceptsLoneSurrogatesAndNumbersOfAnyLength) {
  EXPECT_FALSE(check(R"(["a\ud83d", 123456789012345678901234567890, 1e999999])"));
  EXPECT_EQ(as_string(R"("a\ud83d")"), "a\uFFFD");
  EXPECT_EQ(as_string(R"("\ud83d\u0041")"), "\uFFFDA");
}

TEST(Json, RefusesBadEscapes) {
  for (const char* text : {R"("\u12")", R"("\u12g4")", R"("\x41")", R"("\)", "1e", "1e+"})
    EXPECT_TRUE(check(text)) << text;
}

TEST(Json, NestingIsAllowedUpToTheLimit) {
  auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_FALSE(check(nested(depth_ceiling), {depth_ceiling}));
  EXPECT_EQ(check(nested(257))->kind, Flaw::too_deep);
  EXPECT_EQ(check(nested(1'000'000))->kind, Flaw::too_deep);
}

TEST(Json, KeysAreDuplicatesWithinOneObjectOnly) {
  EXPECT_EQ(check(R"([{"b":{"path":1,"x":{},"p\u0061th":2}}])", {.unique_keys = true})->kind, Flaw::duplicate_key);
  EXPECT_FALSE(check(R"({"a":{"a":1},"b":{"a":1},"A":1})", {.unique_keys = true}));
}

TEST(Json, QuotingSurvivesAnyBytes) {
  const std::string text("\"\\\n\0\x1f é", 8);
  EXPECT_EQ(nlohmann::json::parse(quote(text)), text);
  EXPECT_EQ(quote("\xff"), "\"\uFFFD\"");
}

TEST(Json, SettingAMemberLeavesNoTwin) {
  Object object(R"({"a":1,"k\u00e9":2,"a":3})");
  EXPECT_EQ(object.get("a"), "3");
  object.set("a", "4");
  EXPECT_EQ(object.text(), R"({"a":4,"k\u00e9":2})");
}

}  // namespace
}  // namespace mcphub::json
