#include "daemon/oauth/discovery.h"
#include <gtest/gtest.h>

namespace mcphub::oauth {
namespace {

TEST(Challenge, IsReadFromAmongOtherSchemes) {
  const Challenge found = Challenge::parse(
      R"(Basic realm="a, Bearer scope=\"no\"", scope=no, Negotiate abc==, bearer Error = insufficient_scope,)"
      R"( scope="a:b c", resource_metadata="https://example.com/m?x=1,2", DPoP scope="no")");
  EXPECT_EQ(found.error, "insufficient_scope");
  EXPECT_EQ(found.scope, "a:b c");
  EXPECT_EQ(found.metadata_url, "https://example.com/m?x=1,2");
}

TEST(Challenge, ThatIsCutAnywhereGivesNoMoreThanItHas) {
  const std::string header = R"(Bearer scope="a\"b", error=x)";
  for (size_t size = 0; size <= header.size(); ++size) {
    const std::string scope = Challenge::parse(header.substr(0, size)).scope;
    EXPECT_TRUE(std::string("a\"b").starts_with(scope) || scope == "a\\") << size;
  }
}

TEST(Reach, IsHttpsAndPublicBeyondTheServersOwnOrigin) {
  const Reach reach{.own_origin = "http://10.0.0.1"};
  for (const char* url : {"https://example.com/a", "https://8.8.8.8/", "http://10.0.0.1/token"})
    EXPECT_TRUE(checked_address(url, reach)) << url;
  for (const char* url : {"http://example.com/", "https://10.0.0.1/", "https://localhost/", "https://a.localhost/",
                          "https://[::1]/", "https://[::ffff:127.0.0.1]/", "https://2130706433/", "https://0x7f.1/",
                          "https://169.254.1.1/", "https://[fd00::1]/", "file:///etc/passwd", "javascript:alert(1)"})
    EXPECT_FALSE(checked_address(url, reach)) << url;
  EXPECT_TRUE(checked_address("http://192.168.1.1/", {.is_private = true}));
}

TEST(Scopes, AreJoinedInOrderAndEachOnce) {
  EXPECT_EQ(joined_scopes("b a", " a  c b"), "b a c");
  EXPECT_EQ(joined_scopes("", ""), "");
}

}  // namespace
}  // namespace mcphub::oauth
