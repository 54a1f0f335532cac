#include "common/mcp/sse_framer.h"
#include <gtest/gtest.h>
#include "tests/unit/support/helpers.h"

namespace mcphub::mcp {
namespace {

using mcphub::testing::Dice;

using Events = std::vector<std::string>;

struct Reader {
  Events events;
  SseFramer framer{[this](const SseFramer::Event& event) {
    events.push_back(event.too_long ? "too long" : event.type + "=" + event.data);
  }};
};

Events events_of(std::string_view stream, size_t limit = 100) {
  Reader reader;
  reader.framer.feed(stream, limit);
  return reader.events;
}

TEST(SseFramer, ReadsEventsWithAnyLineEnd) {
  EXPECT_EQ(events_of("\xEF\xBB\xBF"
                      "data: a\n\nevent:endpoint\r\ndata:/b\r\n\r\ndata: c\rdata:  d\r\r"),
            (Events{"message=a", "endpoint=/b", "message=c\n d"}));
}

TEST(SseFramer, CommentsEmptyEventsAndAnUnfinishedOneGiveNothing) {
  EXPECT_EQ(events_of(": hello\n\nid: 1\ndata:\n\nevent: x\n\ndata: cut short\n"), Events{});
}

TEST(SseFramer, AnEventPastTheLimitIsReportedAndTheNextIsWhole) {
  EXPECT_EQ(events_of("data: 12345\n\ndata: 123\ndata: 45\n\ndata: " + std::string(99, 'x') + "\n\ndata: ok\n\n", 5),
            (Events{"message=12345", "too long", "too long", "message=ok"}));
}

TEST(SseFramer, ResumesFromTheLastWholeEvent) {
  Reader reader;
  reader.framer.feed("retry: 250\nid: 1\ndata: a\n\nretry: soon\nid: 2\ndata: lost", 100);
  reader.framer.restart();
  EXPECT_EQ(reader.framer.last_id(), "1");
  EXPECT_EQ(reader.framer.retry(), 250ms);
  reader.framer.feed("data: b\n\n", 100);
  EXPECT_EQ(reader.events, (Events{"message=a", "message=b"}));
  EXPECT_EQ(reader.framer.last_id(), "1");
}

TEST(SseFramer, AnySplitOfTheBytesGivesTheSameEvents) {
  size_t seen = 0;
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    const std::string stream = dice.text(60, {"data:", "data: ", "\ndata: ", "event: e", "id: 7", ":", "\n", "\r",
                                              "\r\n", "\n\n", "{}", "é", "\xEF\xBB\xBF", "0123456789"});
    const size_t limit = dice.pick<size_t>({4, 25, 1000});
    Reader whole;
    Reader parts;
    whole.framer.feed(stream, limit);
    dice.in_parts(stream, [&](std::string_view bytes) { parts.framer.feed(bytes, limit); });
    ASSERT_EQ(parts.events, whole.events) << "seed " << seed;
    ASSERT_EQ(parts.framer.last_id(), whole.framer.last_id()) << "seed " << seed;
    seen += whole.events.size();
  }
  EXPECT_GT(seen, 2000U);
}

TEST(SseFramer, WhatIsWrittenIsRead) {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    Dice dice(seed);
    std::string stream;
    Events expected;
    for (size_t count = dice.below(6); count > 0; --count) {
      const std::string data = "{" + dice.text(8, {"data:", ":", " ", "é", "\\n", "x"});
      const std::string end = dice.pick({"\n", "\r\n", "\r"});
      for (const std::string& line : {std::string(": alive"), "data: " + data, std::string()}) stream += line + end;
      expected.push_back("message=" + data);
    }
    Reader reader;
    dice.in_parts(stream, [&](std::string_view bytes) { reader.framer.feed(bytes, 100); });
    ASSERT_EQ(reader.events, expected) << "seed " << seed;
  }
}

}  // namespace

}  // namespace mcphub::mcp
