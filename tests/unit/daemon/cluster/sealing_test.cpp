#include "daemon/cluster/sealing.h"

#include <gtest/gtest.h>

namespace mcphub::cluster {
namespace {

constexpr int64_t sealing_time = 1'800'000'000'000;

std::string key_of_cluster(char filling = 'k') {
  std::string key(32, filling);
  return key;
}

TEST(SealingTest, ATicketIsTakenOnceByItsNodeWhileItIsNew) {
  const Sealing sent(key_of_cluster(), "b", sealing_time);
  const int64_t late = sealing_time + Sealing::max_skew.count();
  EXPECT_EQ(Tickets(key_of_cluster('x'), "b").take(sent.ticket(), sealing_time).error(), Tickets::Flaw::foreign);
  EXPECT_EQ(Tickets(key_of_cluster(), "c").take(sent.ticket(), sealing_time).error(), Tickets::Flaw::foreign);
  Tickets tickets(key_of_cluster(), "b");
  for (const char* junk : {"", "AAAA", "not base64"})
    EXPECT_EQ(tickets.take(junk, sealing_time).error(), Tickets::Flaw::foreign);
  EXPECT_TRUE(tickets.take(sent.ticket(), sealing_time));
  EXPECT_EQ(tickets.take(sent.ticket(), late).error(), Tickets::Flaw::used);
  EXPECT_EQ(tickets.take(sent.ticket(), late + 1).error(), Tickets::Flaw::out_of_time);
}

TEST(SealingTest, PartsAreReadOnlyInTheirOrderAndUnderTheirTicket) {
  Tickets tickets(key_of_cluster(), "b");
  Sealing sender(key_of_cluster(), "b", sealing_time);
  Sealing receiver = tickets.take(sender.ticket(), sealing_time).value();
  const std::string request = sender.seal_next("request");
  EXPECT_FALSE(request.contains("request"));
  EXPECT_FALSE(tickets.take(Sealing(key_of_cluster(), "b", sealing_time).ticket(), sealing_time)->unseal_next(request));
  EXPECT_EQ(receiver.unseal_next(request), "request");

  const std::string first = receiver.seal_next("first");
  const std::string second = receiver.seal_next("second");
  EXPECT_FALSE(Sealing(sender).unseal_next(request));
  EXPECT_FALSE(Sealing(sender).unseal_next(second));
  EXPECT_EQ(sender.unseal_next(first), "first");
  EXPECT_EQ(sender.unseal_next(second), "second");
}

}  // namespace
}  // namespace mcphub::cluster
