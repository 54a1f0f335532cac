#include <gtest/gtest.h>

#include <algorithm>
#include "daemon/store/blobs.h"
#include "daemon/store/journal.h"
#include "daemon/store/rocksdb_store.h"
#include "daemon/store/servers.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::store {
namespace {

using testing::wait;

class StoreTest : public ::testing::Test {
 protected:
  void SetUp() override { reopen(); }

  void reopen() {
    store.reset();
    store = open_rocksdb(temp.path() / "store").value();
  }

  std::vector<std::string> keys(const std::string& prefix) {
    std::vector<std::string> found;
    const auto entries = wait(store->scan(prefix));
    for (const Entry& entry : entries.value()) found.push_back(entry.key);
    return found;
  }

  testing::TempDirectory temp;
  std::unique_ptr<Store> store;
};

using Keys = std::vector<std::string>;

TEST_F(StoreTest, EntriesAndVersionsOutliveTheProcess) {
  const Version first = wait(store->commit({.puts = {{"a/2", "two"}, {"a/1", ""}, {"b", "other"}}})).value();
  reopen();
  EXPECT_EQ(keys("a/"), (Keys{"a/1", "a/2"}));
  const Entry entry = wait(store->get("a/2")).value().value();
  EXPECT_EQ(entry.value, "two");
  EXPECT_EQ(entry.version, first);
  EXPECT_GT(wait(store->commit({.deletes = {"b"}})).value(), first);
  EXPECT_FALSE(wait(store->get("b")).value());
}

TEST_F(StoreTest, AFailedConditionChangesNothing) {
  const Version version = wait(store->commit({.puts = {{"a", "1"}}})).value();
  for (const Version wrong : {absent, version + 1}) {
    auto done = wait(store->commit({.conditions = {{"a", wrong}}, .puts = {{"b", "2"}}, .deletes = {"a"}}));
    EXPECT_EQ(done.error().code, ErrorCode::conflict);
  }
  EXPECT_EQ(keys(""), Keys{"a"});
}

TEST_F(StoreTest, ConcurrentUpdatesAreAllKept) {
  ASSERT_TRUE(wait(store->commit({.puts = {{"hub", ""}}})));
  auto append = [](Store& target) -> Task<> {
    EXPECT_TRUE(co_await update<v1::Hub>(target, "hub", {}, [](v1::Hub& hub) {
      *hub.mutable_owner() += "x";
      return Result<>();
    }));
  };
  std::vector<Task<>> tasks(20);
  std::ranges::generate(tasks, [&] { return append(*store); });
  run_until_done(run_all(std::move(tasks)));
  EXPECT_EQ(decode<v1::Hub>(*wait(store->get("hub")).value()).value().owner().size(), 20U);
}

TEST_F(StoreTest, AnExpiredKeyIsAbsentInEveryWay) {
  ASSERT_TRUE(wait(store->commit({.puts = {{"brief", "x", 0ms}, {"long", "x", 1h}}})));
  EXPECT_EQ(keys(""), Keys{"long"});
  EXPECT_FALSE(wait(store->get("brief")).value());
  EXPECT_TRUE(wait(store->commit({.conditions = {{"brief", absent}}})));
}

TEST_F(StoreTest, AWatchHearsOfItsPrefixWhileItIsHeld) {
  Keys heard;
  Subscription watch = store->watch("a/", [&](const std::string& key) { heard.push_back(key); });
  ASSERT_TRUE(wait(store->commit({.puts = {{"a/1", ""}, {"b/1", ""}}})));
  ASSERT_TRUE(wait(store->commit({.deletes = {"a/1"}})));
  watch.reset();
  ASSERT_TRUE(wait(store->commit({.puts = {{"a/2", ""}}})));
  EXPECT_EQ(heard, (Keys{"a/1", "a/1"}));
}

TEST_F(StoreTest, ATransactionPastItsLimitsIsRefused) {
  EXPECT_EQ(wait(store->commit({.puts = {{"a", std::string(Transaction::max_bytes, 'x')}}})).error().code,
            ErrorCode::invalid);
  EXPECT_EQ(wait(store->commit({.deletes = Keys(Transaction::max_keys + 1, "a")})).error().code, ErrorCode::invalid);
}

TEST_F(StoreTest, ALargeDirectoryIsReplacedWholeAndLeavesNoChunks) {
  v1::Server server;
  server.set_name("big");
  server.set_id("id");
  v1::Directory directory;
  directory.set_instructions(std::string(3 * Transaction::max_bytes, 'x'));
  ASSERT_TRUE(wait(create_server(*store, server, directory)));
  EXPECT_EQ(wait(create_server(*store, server, directory)).error().code, ErrorCode::exists);
  auto stored = [&] {
    return wait(read_blob(*store, decode<v1::Blob>(*wait(store->get(key::directories + "big")).value()).value()))
        .value();
  };
  ASSERT_TRUE(wait(save_directory(*store, "big", "the id of an earlier server", {})));
  EXPECT_TRUE(stored() == directory.SerializeAsString());

  directory.set_instructions("small");
  ASSERT_TRUE(wait(save_directory(*store, "big", "id", directory)));
  ASSERT_TRUE(wait(stage_blob(*store, "staged, and then the hub died")));
  ASSERT_TRUE(wait(sweep_directories(*store)));
  ASSERT_TRUE(wait(accept_directory(*store, "big", {})));
  EXPECT_EQ(stored(), directory.SerializeAsString());
  EXPECT_EQ(keys(key::blobs).size(), 1U);
  ASSERT_TRUE(wait(delete_server(*store, "big")));
  EXPECT_EQ(keys(""), Keys{});
}

TEST_F(StoreTest, AChangePastATransactionsLimitsIsMadeWhole) {
  ASSERT_TRUE(wait(store->commit({.puts = {{"old", ""}}})));
  Transaction change{.deletes = {"old"}};
  for (int number = 0; number < 350; ++number)
    change.puts.push_back({"new/" + std::to_string(number), std::string(20'000, 'x')});
  ASSERT_TRUE(wait(commit_large(*store, change)));
  EXPECT_EQ(keys("new/").size(), 350);
  EXPECT_EQ(keys("").size(), 350);
}

TEST_F(StoreTest, AJournalThatADeadHubLeftIsFinished) {
  v1::Journal journal;
  journal.add_writes()->set_key("old");
  v1::Journal::Write& write = *journal.add_writes();
  write.set_key("new");
  write.set_value("");
  const v1::Blob blob = wait(stage_blob(*store, journal.SerializeAsString())).value();
  ASSERT_TRUE(wait(store->commit({.puts = {{"old", ""}, {key::journal, blob.SerializeAsString()}}})));
  reopen();
  ASSERT_TRUE(wait(finish_journal(*store)));
  EXPECT_EQ(keys(""), Keys{"new"});
}

}  // namespace
}  // namespace mcphub::store
