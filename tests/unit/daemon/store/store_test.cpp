#include <gtest/gtest.h>

#include <algorithm>
#include "daemon/store/blobs.h"
#include "daemon/store/etcd_store.h"
#include "daemon/store/journal.h"
#include "daemon/store/rocksdb_store.h"
#include "daemon/store/servers.h"
#include "tests/unit/support/etcd.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::store {
namespace {

using testing::wait;

/// The contract of `Store`, which each of its forms has to keep.
class StoreTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "etcd") {
      if (!etcd) etcd.emplace();
      ASSERT_EQ(etcd->fault(), "");
      settings = etcd->settings();
    }
    reopen();
  }
  void TearDown() override { close(); }
  static void TearDownTestSuite() { etcd.reset(); }

  void close() {
    if (store) run_until_done(store->close());
    store.reset();
  }

  void reopen() {
    close();
    if (settings.etcd.empty()) {
      store = open_rocksdb(temp.path() / "store").value();
    } else {
      store = wait(EtcdStore::open(settings)).value();
    }
  }

  std::vector<std::string> keys(const std::string& prefix) {
    std::vector<std::string> found;
    const auto entries = wait(store->scan(prefix));
    for (const Entry& entry : entries.value()) found.push_back(entry.key);
    return found;
  }

  static inline std::optional<testing::Etcd> etcd;
  HubSettings settings;
  testing::TempDirectory temp;
  std::unique_ptr<Store> store;
};

using Keys = std::vector<std::string>;

TEST_P(StoreTest, EntriesAndVersionsOutliveTheProcess) {
  const Version first = wait(store->commit({.puts = {{"a/2", "two"}, {"a/1", ""}, {"b", "other"}}})).value();
  reopen();
  EXPECT_EQ(keys("a/"), (Keys{"a/1", "a/2"}));
  const Entry entry = wait(store->get("a/2")).value().value();
  EXPECT_EQ(entry.value, "two");
  EXPECT_EQ(entry.version, first);
  EXPECT_GT(wait(store->commit({.deletes = {"b"}})).value(), first);
  EXPECT_FALSE(wait(store->get("b")).value());
}

TEST_P(StoreTest, AFailedConditionChangesNothing) {
  const Version version = wait(store->commit({.puts = {{"a", "1"}}})).value();
  for (const Version wrong : {absent, version + 1}) {
    auto done = wait(store->commit({.conditions = {{"a", wrong}}, .puts = {{"b", "2"}}, .deletes = {"a"}}));
    EXPECT_EQ(done.error().code, ErrorCode::conflict);
  }
  EXPECT_EQ(keys(""), Keys{"a"});
}

TEST_P(StoreTest, ConcurrentUpdatesAreAllKept) {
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

TEST_P(StoreTest, AnExpiredKeyIsAbsentInEveryWay) {
  ASSERT_TRUE(wait(store->commit({.puts = {{"brief", "x", 0ms}, {"long", "x", 1h}}})));
  EXPECT_EQ(keys(""), Keys{"long"});
  EXPECT_FALSE(wait(store->get("brief")).value());
  EXPECT_TRUE(wait(store->commit({.conditions = {{"brief", absent}}})));
}

TEST_P(StoreTest, AWatchHearsOfItsPrefixWhileItIsHeld) {
  Keys heard;
  Subscription watch = store->watch("a/", [&](const std::string& key) { heard.push_back(key); });
  ASSERT_TRUE(wait(store->commit({.puts = {{"a/1", ""}, {"b/1", ""}}})));
  ASSERT_TRUE(wait(store->commit({.deletes = {"a/1"}})));
  watch.reset();
  ASSERT_TRUE(wait(store->commit({.puts = {{"a/2", ""}}})));
  EXPECT_EQ(heard, (Keys{"a/1", "a/1"}));
}

TEST_P(StoreTest, ATransactionPastItsLimitsIsRefused) {
  EXPECT_EQ(wait(store->commit({.puts = {{"a", std::string(Transaction::max_bytes, 'x')}}})).error().code,
            ErrorCode::invalid);
  EXPECT_EQ(wait(store->commit({.deletes = Keys(Transaction::max_keys + 1, "a")})).error().code, ErrorCode::invalid);
}

TEST_P(StoreTest, ALargeDirectoryIsReplacedWholeAndLeavesNoChunks) {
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
  ASSERT_TRUE(
      wait(store->commit({.puts = {{key::blobs + "1700000000000-dead/000000", "staged, and then the hub died"}}})));
  ASSERT_TRUE(wait(sweep_directories(*store)));
  ASSERT_TRUE(wait(accept_directory(*store, "big", {})));
  EXPECT_EQ(stored(), directory.SerializeAsString());
  EXPECT_EQ(keys(key::blobs).size(), 1U);
  ASSERT_TRUE(wait(delete_server(*store, "big")));
  EXPECT_EQ(keys(""), Keys{});
}

TEST_P(StoreTest, AChangePastATransactionsLimitsIsMadeWhole) {
  ASSERT_TRUE(wait(store->commit({.puts = {{"old", ""}}})));
  Transaction change{.deletes = {"old"}};
  for (int number = 0; number < 350; ++number)
    change.puts.push_back({"new/" + std::to_string(number), std::string(20'000, 'x')});
  ASSERT_TRUE(wait(commit_large(*store, change)));
  EXPECT_EQ(keys("new/").size(), 350);
  EXPECT_EQ(keys("").size(), 350);
}

TEST_P(StoreTest, AJournalThatADeadHubLeftIsFinished) {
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

TEST_P(StoreTest, ASweepSparesWhatIsBeingStagedOnlyWhereOthersMayBeStaging) {
  const v1::Blob blob = wait(stage_blob(*store, "bytes")).value();
  ASSERT_TRUE(wait(sweep_directories(*store)));
  EXPECT_EQ(wait(read_blob(*store, blob)).has_value(), GetParam() == "etcd");
}

TEST_P(StoreTest, OfTwoWritesOfAKeyTheLastPutCounts) {
  ASSERT_TRUE(wait(store->commit({.puts = {{"a", "1"}, {"a", "2"}}, .deletes = {"a"}})));
  EXPECT_EQ(wait(store->get("a")).value().value().value, "2");
}

TEST_P(StoreTest, AnExpiredKeyIsTakenByOneOfThoseWhoRaceForIt) {
  ASSERT_TRUE(wait(store->commit({.puts = {{"turn", "", 0ms}}})));
  int winners = 0;
  auto take = [](Store& target, int& count) -> Task<> {
    const auto done = co_await target.commit({.conditions = {{"turn", absent}}, .puts = {{"turn", "", 1h}}});
    count += done ? 1 : 0;
    EXPECT_TRUE(done || done.error().code == ErrorCode::conflict);
  };
  std::vector<Task<>> tasks(10);
  std::ranges::generate(tasks, [&] { return take(*store, winners); });
  run_until_done(run_all(std::move(tasks)));
  EXPECT_EQ(winners, 1);
}

TEST_P(StoreTest, AScanGivesAnyKeysInOrderAndNothingBesideItsPrefix) {
  using namespace std::string_literals;
  for (const std::string& prefix : {key::once, key::sessions}) {
    Keys written{prefix, prefix + "\0"s};
    for (int number = 100; number < 400; ++number) written.push_back(prefix + std::to_string(number));
    written.push_back(prefix + "\U0010FFFF");
    Transaction change{.puts = {{prefix.substr(0, prefix.size() - 1) + "0", "the next key"}}};
    for (const std::string& key : written) change.puts.push_back({key, "\0\xff"s + key});
    ASSERT_TRUE(wait(commit_large(*store, change)));
    EXPECT_EQ(keys(prefix), written);
    EXPECT_EQ(wait(store->scan(prefix)).value().back().value, "\0\xff"s + written.back());
  }
}

TEST_P(StoreTest, WhatWasCommittedIsRecalledAtOnce) {
  const std::string key = key::sessions + "a";
  const Version version = wait(store->commit({.puts = {{key, "1", 1h}, {key::sessions + "b", "", 0ms}}})).value();
  const Entry entry = wait(store->recall(key)).value().value();
  EXPECT_EQ(entry.version, version);
  EXPECT_GT(entry.expires_ms, unix_millis());
  EXPECT_EQ(wait(store->recall_all(key::sessions)).value().size(), 1U);
  ASSERT_TRUE(wait(store->commit({.deletes = {key}})));
  EXPECT_FALSE(wait(store->recall(key)).value());
}

TEST_P(StoreTest, ACopyIsAnEmbeddedStoreWhoseKeysStillExpire) {
  ASSERT_TRUE(wait(store->commit({.puts = {{"brief", "", 1h}, {"lasting", "x"}}})));
  ASSERT_TRUE(wait(store->copy_to(temp.path() / "copy")));
  const auto copy = open_rocksdb(temp.path() / "copy").value();
  const std::vector<Entry> entries = wait(copy->scan("")).value();
  ASSERT_EQ(entries.size(), 2U);
  EXPECT_NE(entries[0].expires_ms, 0);
  EXPECT_EQ(entries[1].value, "x");
}

TEST_P(StoreTest, ANewerFormatIsRefusedUntouched) {
  const std::string newer = std::to_string(format_version + 1);
  if (GetParam() == "etcd") {
    const Version version = wait(store->commit({.puts = {{"!format", newer}}})).value();
    EXPECT_TRUE(wait(EtcdStore::open(settings)).error().message.contains("newer mcphub"));
    EXPECT_EQ(wait(store->get("!version")).value().value().version, version);
  } else {
    close();
    ASSERT_TRUE(write_file(temp.path() / "store/FORMAT", newer));
    EXPECT_TRUE(open_rocksdb(temp.path() / "store").error().message.contains("newer mcphub"));
    EXPECT_EQ(read_file(temp.path() / "store/FORMAT"), newer);
  }
}

TEST(EtcdStoreTest, AnEtcdThatHasJustLostTheClusterTakesNoWrite) {
  testing::Etcd etcd;
  ASSERT_EQ(etcd.fault(), "");
  const HubSettings settings = etcd.settings();
  const auto store = wait(EtcdStore::open(settings)).value();
  auto client = EtcdClient::of(settings).value();
  EXPECT_TRUE(wait(store->commit({.puts = {{key::cluster_id, "ours"}}})));
  EXPECT_TRUE(wait(store->commit({.conditions = {{"kept", absent}}, .puts = {{"kept", "1"}}})));

  const std::string deletion = "{\"key\":" + client.encode_key(key::cluster_id) + "}";
  EXPECT_TRUE(wait(client.ask("kv/deleterange", deletion, EtcdClient::Repeat::unsafe)));
  const auto done = wait(store->commit({.puts = {{"late", "1"}}}));
  EXPECT_EQ(done ? "" : done.error().message, state_is_gone().message);
  EXPECT_TRUE(wait(client.get("late")).value().entries.empty());
  run_until_done(store->close());
}

INSTANTIATE_TEST_SUITE_P(Forms, StoreTest, ::testing::Values("rocksdb", "etcd"),
                         [](const auto& form) { return form.param; });

}  // namespace
}  // namespace mcphub::store
