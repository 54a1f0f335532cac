#include "common/process/net_grant.h"
#include <gtest/gtest.h>
#include <netdb.h>

namespace mcphub::process {
namespace {

using enum NetGrant::Reach;

bool is_public_address(const char* text) {
  const addrinfo wanted{.ai_flags = AI_NUMERICHOST};
  addrinfo* found = nullptr;
  EXPECT_EQ(getaddrinfo(text, nullptr, &wanted, &found), 0) << text;
  const bool result = is_public(*found->ai_addr);
  freeaddrinfo(found);
  return result;
}

TEST(NetGrant, OnlyAnExactEntryReachesAnyAddress) {
  const NetGrant grant = NetGrant::parse("API.example.com., *.cdn.example:443, 10.0.0.5:5432").value();
  EXPECT_EQ(grant.reach("api.example.com", 22), any_address);
  EXPECT_EQ(grant.reach("a.b.cdn.example", 443), public_addresses);
  EXPECT_EQ(grant.reach("10.0.0.5", 5432), any_address);
  for (const auto& [host, port] : {std::pair("a.cdn.example", 80),
                                   {"cdn.example", 443},
                                   {"evilcdn.example", 443},
                                   {"x.api.example.com", 443},
                                   {"10.0.0.5", 22}})
    EXPECT_EQ(grant.reach(host, port), nowhere) << host;
  EXPECT_EQ(NetGrant::parse("")->reach("example.com", 443), public_addresses);
  EXPECT_EQ(NetGrant::parse("none")->reach("example.com", 443), nowhere);
}

TEST(NetGrant, RefusesWhatIsNoGrant) {
  for (const char* text : {"a:0", "a:", "a:65536", "https://a", "a*b", "a,none", "host,a", "a b", "[::1]", "a;b"})
    EXPECT_FALSE(NetGrant::parse(text)) << text;
}

TEST(NetGrant, PrivateAddressesAreKnownInEveryForm) {
  for (const char* address :
       {"0.0.0.0", "127.0.0.2", "10.1.2.3", "172.31.0.1", "192.168.0.1", "169.254.1.1", "100.64.0.1", "224.0.0.1",
        "255.255.255.255", "::", "::1", "fe80::1", "fd00::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:7f00:1::"})
    EXPECT_FALSE(is_public_address(address)) << address;
  for (const char* address : {"203.0.113.77", "172.32.0.1", "100.128.0.1", "2001:db8::77", "::ffff:203.0.113.77"})
    EXPECT_TRUE(is_public_address(address)) << address;
}

}  // namespace

}  // namespace mcphub::process
