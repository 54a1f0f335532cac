#include "daemon/store/journal.h"

#include <algorithm>
#include "daemon/store/blobs.h"

namespace mcphub::store {
namespace {

/// A batch also has the condition on the pointer, and its write.
constexpr size_t max_batch_keys = Transaction::max_keys - 2;
constexpr size_t max_batch_bytes = Transaction::max_bytes - 256;

/// The next writes, with the pointer moved past them. So each is made once, however many nodes are at it.
Transaction next_batch(const v1::Journal& journal, v1::Blob& pointer, Version version) {
  Transaction batch{.conditions = {{key::journal, version}}, .synced = false};
  int next = static_cast<int>(pointer.written());
  for (size_t size = 0, keys = 0; next < journal.writes_size() && keys < max_batch_keys; ++keys, ++next) {
    const v1::Journal::Write& write = journal.writes(next);
    size += write.key().size() + write.value().size();
    if (size > max_batch_bytes && keys > 0) break;
    write.has_value() ? batch.put({write.key(), write.value(), absent, write.expires_ms()})
                      : batch.deletes.push_back(write.key());
  }
  pointer.set_written(next);
  batch.synced = next == journal.writes_size();
  batch.synced ? batch.deletes.push_back(key::journal)
               : batch.puts.push_back({key::journal, pointer.SerializeAsString()});
  return batch;
}

}  // namespace

Task<Result<>> commit_large(Store& store, Transaction transaction) {
  v1::Journal journal;
  for (const std::string& key : transaction.deletes) journal.add_writes()->set_key(key);
  for (const Transaction::Put& put : transaction.puts) {
    if (put.key.size() + put.value.size() > max_batch_bytes)
      co_return fail(ErrorCode::invalid, put.key + " is too large to store");
    v1::Journal::Write& write = *journal.add_writes();
    write.set_key(put.key);
    write.set_value(put.value);
    if (put.lifetime) write.set_expires_ms(unix_millis() + put.lifetime->count());
  }
  const auto blob = co_await stage_blob(store, journal.SerializeAsString());
  if (!blob) co_return fail(blob.error());
  const auto made = co_await store.commit(
      {.conditions = {{key::journal, absent}}, .puts = {{key::journal, blob->SerializeAsString()}}});
  if (!made) {
    co_await drop_unused_blob(store, *blob, made.error());
    co_return fail(made.error());
  }
  // It is made, whoever gets to write it out.
  std::ignore = co_await finish_journal(store);
  co_return Result<>();
}

Task<Result<>> finish_journal(Store& store) {
  std::string id;
  Result<v1::Journal> journal;
  for (;;) {
    const auto entry = co_await store.get(key::journal);
    if (!entry) co_return fail(entry.error());
    v1::Blob pointer = decode<v1::Blob>(entry->value_or(Entry())).value_or(v1::Blob());
    // Another may have finished it meanwhile, and dropped its blob.
    if (!*entry || (!id.empty() && pointer.id() != id)) co_return Result<>();
    if (!journal) co_return fail(journal.error());
    if (std::exchange(id, pointer.id()).empty()) {
      const auto bytes = co_await read_blob(store, pointer);
      journal = bytes ? decode<v1::Journal>({key::journal, *bytes}) : fail(bytes.error());
      if (!journal) continue;
    }
    Transaction batch = next_batch(*journal, pointer, (*entry)->version);
    const bool is_last = batch.synced;
    const auto done = co_await store.commit(std::move(batch));
    if (!done && done.error().code != ErrorCode::conflict) co_return fail(done.error());
    if (!done || !is_last) continue;
    co_await drop_blob(store, pointer);
    co_return Result<>();
  }
}

}  // namespace mcphub::store
