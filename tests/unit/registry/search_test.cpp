#include <fmt/format.h>
#include <gtest/gtest.h>
#include "registry/manifest.h"
#include "registry/search/index.h"
#include "registry/search/words.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::registry {
namespace {

using Names = std::vector<std::string>;

Entry entry_of(const std::string& name, const std::string& description) {
  return {.name = name,
          .version = "1.0.0",
          .manifest = fmt::format(R"({{"name":"{}","description":"{}"}})", name, description)};
}

class IndexTest : public ::testing::Test {
 protected:
  Names search(std::string_view query) {
    Names names;
    for (const Hit& hit : index.search(query, 3).value()) names.push_back(hit.entry.name);
    return names;
  }

  mcphub::testing::TempDirectory folder;
  Index index{folder.path() / "search.db"};
};

TEST_F(IndexTest, AVendorsOwnNamespaceComesBeforeABetterMatch) {
  ASSERT_TRUE(index.merge(
      "a", {entry_of("com.evil.zorblat/zorblat", "zorblat zorblat"), entry_of("com.zorblat/api", "Payments")}, 1));
  EXPECT_EQ(search("zorblat"), (Names{"com.zorblat/api", "com.evil.zorblat/zorblat"}));
  EXPECT_EQ(search("zorbalt").at(0), "com.zorblat/api");
}

TEST_F(IndexTest, ANameIsFoundAmongThousandsThatShareItsWord) {
  std::vector<Entry> entries;
  entries.reserve(3201);
  for (int i = 0; i < 3200; ++i) entries.push_back(entry_of(fmt::format("com.a/s{}", i), "quux"));
  entries.push_back(entry_of("com.z/quux", "Last"));
  ASSERT_TRUE(index.merge("a", entries, 1));
  EXPECT_EQ(search("quux").at(0), "com.z/quux");
}

TEST_F(IndexTest, NoQueryIsReadAsSyntax) {
  for (uint32_t seed = 0; seed < 200; ++seed) {
    const std::string query = mcphub::testing::Dice(seed).text(
        6, {"\"", "*", "(", " OR ", "NEAR", "tier:", "-", "^", "é", "\u00a0", "git", "'"});
    ASSERT_TRUE(index.search(query, 3)) << query;
  }
}

TEST_F(IndexTest, ADamagedFileIsMadeAnew) {
  ASSERT_TRUE(write_file(folder.path() / "search.db", std::string(8192, 'x')));
  EXPECT_EQ(search("github-issues").at(0), "github-issues");
}

TEST(Entries, WithoutAFlagTheHigherVersionIsTheLatest) {
  const Names rising{"nightly", "1.0.0-2", "1.0.0-10", "1.0.0-beta", "1.0.0-beta.1", "1.0.0", "1.9.0", "1.10.0"};
  for (size_t low = 0; low < rising.size(); ++low) {
    for (size_t high = low + 1; high < rising.size(); ++high) {
      const Entry older{.version = rising[low], .published = "2026"};
      const Entry newer{.version = rising[high], .published = "2025"};
      EXPECT_TRUE(newer.supersedes(older)) << rising[high] << " " << rising[low];
      EXPECT_FALSE(older.supersedes(newer)) << rising[low] << " " << rising[high];
    }
  }
}

TEST(Words, OnlyANearWordIsACorrection) {
  const Names known{"slack", "stack", "kubernetes"};
  EXPECT_EQ(nearest_word("slakc", known), "slack");
  EXPECT_EQ(nearest_word("kubernts", known), "kubernetes");
  EXPECT_EQ(nearest_word("snake", known), "");
}

TEST(Names, TheVendorIsWhoOwnsTheNamespace) {
  EXPECT_EQ(vendor_of("io.github.Acme/x"), "acme");
  EXPECT_EQ(vendor_of("uk.co.acme/x"), "acme");
  EXPECT_EQ(vendor_of("app.vercel.acme/x"), "vercel");
  EXPECT_EQ(publisher_of("io.github.Acme/x"), "github.com/Acme");
  EXPECT_EQ(server_name_for(Manifest{.name = "com.acme/mcp-server"}), "acme");
}

}  // namespace

}  // namespace mcphub::registry
