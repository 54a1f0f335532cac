#include "common/net/url.h"
#include <gtest/gtest.h>

namespace mcphub::net {
namespace {

TEST(Url, TheOriginHoldsNothingThatCouldBeACredential) {
  EXPECT_EQ(parse_url("HTTPS://user:pass@Example.com:443/key?key#key")->origin, "https://example.com");
  EXPECT_EQ(parse_url("http://[::1]:80")->origin, "http://[::1]");
  EXPECT_EQ(resolve_url(*parse_url("http://a:8/b/c"), "d?e")->text, "http://a:8/b/d?e");
}

TEST(Url, OnlyHttpIsTakenAndTheErrorDoesNotQuote) {
  for (const char* text :
       {"", "secret", "file:///secret", "ftp://secret", "http://a/secret b", "http://a/secret\r\nb"}) {
    const auto url = parse_url(text);
    ASSERT_FALSE(url) << text;
    EXPECT_FALSE(url.error().text().contains("secret"));
  }
}

TEST(Url, ANameThatOnlyBeginsLikeLoopbackIsNot) {
  EXPECT_TRUE(parse_url("http://127.1.2.3")->is_loopback());
  EXPECT_TRUE(parse_url("http://localhost:1")->is_loopback());
  EXPECT_FALSE(parse_url("http://127.example.com")->is_loopback());
}

}  // namespace

}  // namespace mcphub::net
