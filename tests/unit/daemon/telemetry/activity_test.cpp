#include "daemon/telemetry/activity.h"

#include <gtest/gtest.h>
#include <cmath>

namespace mcphub::telemetry {
namespace {

using enum Activity::End;

constexpr int64_t minute = 60'000;
constexpr int64_t start = minute * 24 * 1'000'000;

v1::GetActivityResponse report(const Activity& activity, int64_t now, const char* window, const char* user = "") {
  v1::GetActivityRequest request;
  request.set_window(window);
  v1::GetActivityResponse response;
  EXPECT_TRUE(activity.report(now, request, user, response));
  return response;
}

TEST(Activity, ACallMovesThroughEachWindowAndThenLeavesIt) {
  Activity activity(start);
  activity.add(start, "a", "u", error, 10);
  EXPECT_EQ(report(activity, start, "1h").steps(59).errors(), 1);
  EXPECT_EQ(report(activity, start + 59 * minute, "1h").steps(0).errors(), 1);
  EXPECT_EQ(report(activity, start + 59 * minute, "1h").servers(0).calls(0), 1);
  EXPECT_EQ(report(activity, start + 60 * minute, "1h").total().calls(), 0);
  EXPECT_EQ(report(activity, start + 5 * minute, "5m").total().calls(), 0);
  activity.add(start + 1439 * minute, "a", "u", done, 10);
  EXPECT_EQ(report(activity, start + 1439 * minute, "24h").total().calls(), 2);
  EXPECT_EQ(report(activity, start + 1440 * minute, "24h").total().calls(), 1);
}

TEST(Activity, AUserGetsOnlyTheirOwn) {
  Activity activity(start);
  activity.add(start, "a", "u", done, 10);
  activity.add(start, "b", "v", refused, std::nullopt);
  const auto own = report(activity, start, "5m", "v");
  ASSERT_EQ(own.servers_size(), 1);
  EXPECT_EQ(own.servers(0).name(), "b");
  EXPECT_EQ(own.total().refused(), 1);
  EXPECT_EQ(own.total().median_ms(), 0);
  EXPECT_EQ(report(activity, start, "5m").total().calls(), 2);
}

TEST(Activity, QuantilesAreWithinAFifth) {
  for (int power = -10; power < 100; ++power) {
    const double unit = std::pow(1.13, power);
    Activity activity(start);
    for (int i = 100; i > 0; --i) activity.add(start + i, "a", "u", done, unit * i);
    const v1::Tally total = report(activity, start + 100, "1h").total();
    EXPECT_NEAR(total.median_ms() / (unit * 50), 1, 0.2);
    EXPECT_NEAR(total.p95_ms() / (unit * 95), 1, 0.2);
  }
}

TEST(Activity, LosesNothingWhenTheClockIsSetBack) {
  Activity activity(start);
  activity.add(start + 10 * minute, "a", "u", done, 1);
  activity.add(start, "a", "u", done, 1);
  EXPECT_EQ(report(activity, start, "1h").steps(59).calls(), 2);
}

}  // namespace
}  // namespace mcphub::telemetry
