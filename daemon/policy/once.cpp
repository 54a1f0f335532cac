#include "daemon/policy/once.h"

#include <algorithm>
#include "daemon/store/records.h"

namespace mcphub::policy {
namespace {

/// Past this a record stays as it is, with the outcome unknown.
constexpr size_t max_late_updates = 4096;
constexpr Duration late_update_patience = 2s;

Task<Result<>> commit(store::Store& store, store::Transaction transaction) {
  auto done = co_await store.commit(std::move(transaction));
  co_return done ? Result<>() : fail(done.error());
}

bool is_within(const OnceRecord& record, const OnceKey& key) {
  return record.first_ms() + key.window.count() > unix_millis();
}

}  // namespace

std::vector<std::string> names_of(const std::vector<OnceKey>& keys) {
  std::vector<std::string> names;
  names.reserve(keys.size());
  for (const OnceKey& key : keys) names.push_back(key.key);
  return names;
}

Task<Subscription> OnceRecords::take_turn(std::vector<std::string> keys, std::stop_token stop) {
  while (std::ranges::any_of(keys, [&](const std::string& key) { return taken_.contains(key); })) {
    if (!co_await freed.wait(never, stop)) co_return nullptr;
  }
  taken_.insert(keys.begin(), keys.end());
  co_return Subscription(this, [this, keys](void*) {
    for (const std::string& key : keys) taken_.erase(key);
    freed.notify();
  });
}

Subscription OnceRecords::mark_running(const std::string& id) {
  return {nullptr, [this, entry = running_.insert(id)](void*) {
            running_.erase(entry);
            ++ends_;
            freed.notify();
          }};
}

Task<Result<std::optional<OnceRecords::Earlier>>> OnceRecords::find(const std::vector<OnceKey>& keys) {
  for (const OnceKey& key : keys) {
    auto entry = co_await store_.get(key.key);
    if (!entry) co_return fail(entry.error());
    if (!*entry) continue;
    auto record = store::decode<OnceRecord>(**entry);
    if (!record) co_return fail(record.error());
    if (is_within(*record, key)) co_return Earlier{std::move(*record), key};
  }
  co_return std::nullopt;
}

Task<Result<>> OnceRecords::begin(const std::vector<OnceKey>& keys, OnceRecord record) {
  store::Transaction transaction;
  record.set_first_ms(unix_millis());
  for (const OnceKey& key : keys) {
    auto entry = co_await store_.get(key.key);
    if (!entry) co_return fail(entry.error());
    if (*entry && is_within(store::decode<OnceRecord>(**entry).value_or(record), key))
      co_return fail(ErrorCode::conflict, "the same call came first");
    record.set_expires_ms(record.first_ms() + key.window.count());
    record.set_counts_errors(key.counts_errors);
    transaction.conditions.push_back({key.key, *entry ? (*entry)->version : store::absent});
    transaction.puts.push_back({key.key, record.SerializeAsString(), key.window});
  }
  auto done = co_await commit(store_, std::move(transaction));
  // It may have been stored all the same, and would then block a call that was never sent.
  if (!done && done.error().code != ErrorCode::conflict)
    update_later(names_of(keys), record.id(),
                 [first_ms = record.first_ms()](OnceRecord& found) { return found.first_ms() != first_ms; });
  co_return done;
}

Task<Result<>> OnceRecords::update(std::vector<std::string> keys, std::string id, Change change) {
  for (const std::string& key : keys) {
    auto entry = co_await store_.get(key);
    if (!entry) co_return fail(entry.error());
    auto record = store::decode<OnceRecord>(entry->value_or(store::Entry()));
    if (!record || record->id() != id) continue;
    // If this is lost with the machine's power, the outcome is unknown, which is safe.
    store::Transaction transaction{.conditions = {{key, (*entry)->version}}, .synced = false};
    if (change(*record)) {
      transaction.puts.push_back({key, record->SerializeAsString(), Duration(record->expires_ms() - unix_millis())});
    } else {
      transaction.deletes.push_back(key);
    }
    if (auto done = co_await commit(store_, std::move(transaction)); !done) co_return done;
  }
  co_return Result<>();
}

void OnceRecords::update_later(std::vector<std::string> keys, std::string id, Change change) {
  if (late_.size() < max_late_updates) late_.push_back({std::move(keys), std::move(id), std::move(change)});
  catching_up_.poke();
}

Task<> OnceRecords::await_late_update(std::string id, std::stop_token stop) {
  if (std::ranges::count(late_, id, &Update::id) == 0) co_return;
  catching_up_.poke();
  co_await catching_up_.settled(Clock::now() + late_update_patience, std::move(stop));
}

Task<Result<>> OnceRecords::make_late_updates() {
  for (; !late_.empty() && !background_.is_stopping(); late_.pop_front()) {
    const Update& first = late_.front();
    if (auto done = co_await update(first.keys, first.id, first.change); !done) co_return done;
  }
  co_return Result<>();
}

Task<Result<std::vector<OnceRecords::Listed>>> OnceRecords::list() {
  auto entries = co_await store_.scan(store::key::once);
  if (!entries) co_return fail(entries.error());
  std::map<std::pair<int64_t, std::string>, Listed> calls;
  for (const store::Entry& entry : *entries) {
    auto record = store::decode<OnceRecord>(entry);
    if (!record) continue;
    record->clear_result();
    const bool runs = is_running(record->id()) || record->asking_until_ms() > unix_millis() ||
                      (!record->done() && runs_on && co_await runs_on(record->node(), record->id()));
    Listed& call = calls[{record->first_ms(), record->id()}];
    if (record->expires_ms() > call.record.expires_ms())
      call = {*record, record->done() ? "done" : runs ? "running" : "unknown"};
  }
  std::vector<Listed> listed;
  listed.reserve(calls.size());
  for (auto& [order, call] : calls) listed.push_back(std::move(call));
  co_return listed;
}

Task<Result<>> OnceRecords::clear(std::string id) {
  co_return co_await store::delete_where<OnceRecord>(store_, store::key::once,
                                                     [&](const OnceRecord& record) { return record.id() == id; });
}

}  // namespace mcphub::policy
