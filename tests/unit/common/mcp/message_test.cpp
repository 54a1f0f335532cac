#include "common/mcp/message.h"

#include <gtest/gtest.h>

#include "common/mcp/call.h"
#include "common/mcp/line_framer.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::mcp {
namespace {

Message read(std::string_view text) {
  return read_message(text, Sender::host, 256).value();
}

TEST(Message, RefusesWhatIsNotJsonRpc) {
  for (const char* text :
       {"7", "{}", R"({"jsonrpc":"1.0","id":1,"method":"a"})", R"({"jsonrpc":"2.0","id":null,"method":"a"})",
        R"({"jsonrpc":"2.0","id":{},"method":"a"})", R"({"jsonrpc":"2.0","id":1,"method":7})",
        R"({"jsonrpc":"2.0","id":1,"method":"a","params":[]})", R"({"jsonrpc":"2.0","id":1})",
        R"({"jsonrpc":"2.0","id":1,"result":{},"error":{}})", R"({"jsonrpc":"2.0","id":1,"error":{"code":"x"}})",
        R"({"jsonrpc":"2.0","id":1,"method":"a","Method":"b"})",
        R"({"jsonrpc":"2.0","id":1,"method":"a","params":{"_meta":{"progresstoken":1}}})"}) {
    auto message = read_message(text, Sender::host, 256);
    ASSERT_FALSE(message) << text;
    EXPECT_EQ(message.error().code, code::invalid_request) << text;
  }
}

TEST(Message, TheIdOfAnUnreadableResponseIsNeverOneFromItsBody) {
  EXPECT_EQ(salvage_response_id(R"({"jsonrpc": "2.0", "id": 12, "result": {"id": 3, "x": NaN}})"), 12);
  EXPECT_EQ(salvage_response_id(R"({"result":{"id":3,"x":NaN},"jsonrpc":"2.0","id":12})"), 12);
  EXPECT_FALSE(salvage_response_id(R"({"result":{"id":3,"x":NaN}})"));
  EXPECT_FALSE(salvage_response_id(R"({"id":3,"method":"x","params":{"result":NaN}})"));
  EXPECT_FALSE(salvage_response_id(R"(log: {"id":3,"result":1})"));
}

TEST(Call, ProtocolMetaIsRewrittenForEachServerAndTheRestIsKept) {
  auto request = read_request(
      read(R"({"jsonrpc":"2.0","id":1,"method":"m","params":{"_meta":{"traceparent":"t","progressToken":"mine",
      "io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"sampling":{}}}}})"));
  ASSERT_TRUE(request);
  EXPECT_EQ(request->progress_token, R"("mine")");
  EXPECT_EQ(write_meta(*request, newest_legacy, "7"), R"({"traceparent":"t","progressToken":7})");
  EXPECT_EQ(json::get(write_meta(*request, modern, ""), meta::client_capabilities), R"({"sampling":{}})");
}

TEST(Call, AResultTakesTheFormOfItsHostsEra) {
  const Reply reply =
      read_reply(read(R"({"jsonrpc":"2.0","id":1,"result":{"b":1,"resultType":"complete","ttlMs":5,"a":2,
      "_meta":{"io.modelcontextprotocol/serverInfo":{"name":"theirs"}}}})"));
  EXPECT_EQ(write_reply(reply, "9", newest_legacy), R"({"jsonrpc":"2.0","id":9,"result":{"b":1,"a":2}})");
  const json::Object result = read(write_reply(reply, "9", modern)).body;
  EXPECT_EQ(result.string("resultType"), "complete");
  EXPECT_EQ(json::get(result.get("_meta"), meta::server_info), hub_info());
}

TEST(LineFramerProperty, AnySplitOfTheBytesGivesTheSameLines) {
  using Lines = std::vector<std::pair<std::string, bool>>;
  constexpr size_t limit = 600;
  testing::Dice dice(4);
  for (int round = 0; round < 500; ++round) {
    std::string bytes;
    Lines expected;
    for (size_t count = dice.below(6); count > 0; --count) {
      std::string line = dice.text(dice.pick<size_t>({3, 300}), {"a", "bcd", "\r.", "世界", "{}"});
      const bool too_long = line.size() > limit;
      bytes += line + (line.size() < limit ? dice.pick({"\n", "\r\n"}) : "\n");
      if (too_long) line.erase(LineFramer::kept_edge, line.size() - 2 * LineFramer::kept_edge);
      expected.emplace_back(line, too_long);
    }
    Lines lines;
    LineFramer framer([&](std::string_view line, bool too_long) { lines.emplace_back(line, too_long); });
    dice.in_parts(bytes + "last", [&](std::string_view part) { framer.feed(part, limit); });
    framer.finish();
    expected.emplace_back("last", false);
    ASSERT_EQ(lines, expected);
  }
}

}  // namespace
}  // namespace mcphub::mcp
