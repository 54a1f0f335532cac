#include "daemon/identity/throttle.h"

#include <gtest/gtest.h>

namespace mcphub::identity {
namespace {

TEST(Throttle, DoublesTheWaitAfterTenFailuresAndForgetsAfterAQuietMinute) {
  Throttle throttle;
  const TimePoint start = TimePoint() + 1h;
  for (int failure = 0; failure < 10; ++failure) EXPECT_EQ(throttle.note_failure("10.0.0.1", start), 0ms);
  for (const Duration wait : {100ms, 200ms, 400ms, 800ms, 1600ms, 2000ms, 2000ms})
    EXPECT_EQ(throttle.note_failure("10.0.0.1", start), wait);
  EXPECT_EQ(throttle.note_failure("10.0.0.2", start), 0ms);
  EXPECT_EQ(throttle.note_failure("10.0.0.1", start + 59s), 2s);
  EXPECT_EQ(throttle.note_failure("10.0.0.1", start + 121s), 0ms);
}

TEST(Throttle, SlowsEveryNewAddressWhileItCanRememberNoMore) {
  Throttle throttle;
  const TimePoint start = TimePoint() + 1h;
  for (int address = 0; address < 4096; ++address)
    ASSERT_EQ(throttle.note_failure(std::to_string(address), start), 0ms);
  EXPECT_EQ(throttle.note_failure("new", start), 2s);
  EXPECT_EQ(throttle.note_failure("new", start + 2min), 0ms);
}

}  // namespace
}  // namespace mcphub::identity
