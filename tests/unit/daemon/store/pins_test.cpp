#include "daemon/store/pins.h"
#include <gtest/gtest.h>
#include "common/base/crypto.h"

namespace mcphub::store {
namespace {

v1::Directory listing(std::initializer_list<std::pair<const char*, const char*>> tools, bool with_roots = false) {
  v1::Directory directory;
  directory.set_roots_offered(with_roots);
  for (const auto& [name, text] : tools) {
    v1::Definition& tool = *directory.add_tools();
    tool.set_name(name);
    tool.set_json(text);
    tool.set_hash(sha256(text));
  }
  return directory;
}

std::optional<Change::Kind> kind_of_change(const char* before, const char* after) {
  const auto changes = changes_between(listing({{"t", before}}), listing({{"t", after}}));
  return changes.empty() ? std::nullopt : std::optional(changes[0].kind);
}

TEST(Pins, TellWordingFromAllElse) {
  EXPECT_EQ(kind_of_change(R"({"a":1,"b":"x"})", R"({ "b":"\u0078", "a":1.0 })"), std::nullopt);
  EXPECT_EQ(kind_of_change(R"({"description":"a","inputSchema":{"properties":{"p":{}}}})",
                           R"({"inputSchema":{"properties":{"p":{"title":"b"}}}})"),
            Change::reworded);
  EXPECT_EQ(
      kind_of_change(R"({"inputSchema":{"properties":{}}})", R"({"inputSchema":{"properties":{"description":{}}}})"),
      Change::changed);
  EXPECT_EQ(kind_of_change(R"({"annotations":{"readOnlyHint":false},"title":"a"})",
                           R"({"annotations":{"readOnlyHint":true},"title":"b"})"),
            Change::changed);
}

TEST(Pins, TheDifferenceNamesEachPathAndShowsWhatIsInvisible) {
  const auto changes = changes_between(listing({{"t", R"({"a":{"b":[1]},"c":2})"}}),
                                       listing({{"t", R"({"a":{"b":["\u200b"]},"c":2})"}}));
  EXPECT_EQ(changes.at(0).difference(), (std::vector<std::string>{"- a.b[0]: 1", R"(+ a.b[0]: "\u200b")"}));
}

TEST(Pins, OutlastAToolThatGoesAndComesBackChanged) {
  v1::Directory without = listing({});
  keep_pins(listing({{"t", R"({"a":1})"}}), without);
  v1::Directory changed = listing({{"t", R"({"a":2})"}});
  keep_pins(without, changed);
  EXPECT_EQ(changes_between(pinned_of(changed), changed).at(0).kind, Change::changed);
  v1::Directory same = listing({{"t", R"({"a":1})"}});
  keep_pins(changed, same);
  EXPECT_FALSE(same.has_pinned());
}

TEST(Pins, AnotherOfferAcceptsWhatItBringsButNotWhatWasWaiting) {
  v1::Directory waiting = listing({{"a", "{}"}, {"b", "{}"}});
  keep_pins(listing({{"a", "{}"}}), waiting);
  v1::Directory with_roots = listing({{"a", "{}"}, {"b", "{}"}, {"c", "{}"}}, true);
  keep_pins(waiting, with_roots);
  const auto changes = changes_between(pinned_of(with_roots), with_roots);
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(changes[0].name, "b");
}

TEST(Pins, AnotherCredentialAdmitsNewToolsButNoChangeOfAKnownOne) {
  v1::Directory listed = listing({{"known", R"({"a":2})"}, {"new", "{}"}});
  listed.set_credential_basis("other");
  keep_pins(listing({{"known", R"({"a":1})"}}), listed);
  const auto changes = changes_between(pinned_of(listed), listed);
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(changes[0].name, "known");
  EXPECT_TRUE(changes[0].is_held());
}

}  // namespace

}  // namespace mcphub::store
