#include "common/mcp/uris.h"
#include <gtest/gtest.h>
#include "tests/unit/support/helpers.h"

namespace mcphub::mcp {
namespace {

using mcphub::testing::Dice;

TEST(Uris, AnOriginIsTheSchemeAndAuthority) {
  EXPECT_EQ(origin_of("Demo://Host:1/a?b"), "demo://host:1");
  EXPECT_EQ(origin_of("file:///etc/hosts"), "file://");
  EXPECT_EQ(origin_of("memo:x"), "memo:");
  EXPECT_EQ(origin_of("repo://{owner}/x"), "repo://*");
  EXPECT_EQ(origin_of("repo://host{/path}"), "repo://host");
  for (const char* uri : {"", "notes", "{scheme}://x", "mcphub://a/memo:x", "ui://a.mcphub/x"})
    EXPECT_FALSE(origin_of(uri)) << uri;
}

TEST(Uris, QualifyingCanAlwaysBeUndoneAndIsNeverClaimable) {
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    const std::string uri = Dice(seed).text(6, {"ui://", "mcphub://", "a", ".mcphub", "/", ":", "{x}", "é"});
    const std::string qualified = qualify("my-server", uri);
    const auto back = unqualify(qualified);
    ASSERT_TRUE(back) << qualified;
    ASSERT_EQ(back->server, "my-server");
    ASSERT_EQ(back->uri, uri);
    ASSERT_EQ(qualified.starts_with("ui://"), uri.starts_with("ui://"));
    ASSERT_FALSE(origin_of(qualified)) << qualified;
  }
}

TEST(Uris, AnUpdateConcernsItsResourceAndThoseAboveIt) {
  EXPECT_TRUE(concerns("file:///a", "file:///a"));
  EXPECT_TRUE(concerns("file:///a", "file:///a/b"));
  EXPECT_FALSE(concerns("file:///a", "file:///ab"));
  EXPECT_FALSE(concerns("file:///a/b", "file:///a"));
}

TEST(Uris, EditingChangesOnlyTheProtocolsOwnPlaces) {
  const auto result = [](const std::string& uri) {
    return R"({"content":[ {"type":"resource_link", "uri":")" + uri + R"(","n":9007199254740993},)" +
           R"({"type":"text","text":"memo:x \ud83d","uri":"memo:x"}],"structuredContent":{"uri":"memo:x"}})";
  };
  json::Object body(result("memo:x"));
  edit_uris(body, [](const std::string& uri) { return uri + "!"; });
  EXPECT_EQ(body.text(), result("memo:x!"));
}

}  // namespace

}  // namespace mcphub::mcp
