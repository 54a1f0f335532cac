#include "common/mcp/trace_context.h"

#include <gtest/gtest.h>

namespace mcphub::mcp {
namespace {

const std::string ids = "-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-";

TEST(TraceContext, WritesWhatItRead) {
  const auto trace = TraceContext::parse("00" + ids + "03", "a=1,b=2");
  ASSERT_TRUE(trace);
  json::Object meta;
  trace->put_into(meta);
  EXPECT_EQ(meta.string("traceparent"), "00" + ids + "03");
  EXPECT_EQ(meta.string("tracestate"), "a=1,b=2");
  EXPECT_TRUE(trace->is_sampled());
  EXPECT_FALSE(TraceContext::parse("00" + ids + "02", "")->is_sampled());
}

TEST(TraceContext, ReadsTheKnownFieldsOfALaterVersion) {
  EXPECT_EQ(TraceContext::parse("07" + ids + "01-more", "")->parent(), "00" + ids + "01");
}

TEST(TraceContext, RefusesWhatIsNotValid) {
  for (const std::string& parent :
       {std::string(), "ff" + ids + "01", "00" + ids + "01-more", "07" + ids + "01x", "00" + ids + "1",
        "00" + ids + "0g", "00-" + std::string(32, '0') + "-00f067aa0ba902b7-01",
        "00-" + std::string(32, 'a') + "-0000000000000000-01", "00-" + std::string(32, 'A') + "-00f067aa0ba902b7-01"})
    EXPECT_FALSE(TraceContext::parse(parent, "")) << parent;
}

TEST(TraceContext, LeavesOutAStateThatCouldEndAHeader) {
  EXPECT_EQ(TraceContext::parse("00" + ids + "01", "a=1\r\nHost: other")->state, "");
}

}  // namespace
}  // namespace mcphub::mcp
