#include "daemon/store/journal.h"

#include <algorithm>
#include "daemon/store/blobs.h"

namespace mcphub::store {

Task<Result<>> commit_large(Store& store, Transaction transaction) {
  v1::Journal journal;
  for (const std::string& key : transaction.deletes) journal.add_writes()->set_key(key);
  for (const Transaction::Put& put : transaction.puts) {
    if (put.key.size() + put.value.size() > Transaction::max_bytes)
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
    co_await drop_blob(store, *blob);
    co_return fail(made.error());
  }
  // It is made, whoever gets to write it out.
  std::ignore = co_await finish_journal(store);
  co_return Result<>();
}

Task<Result<>> finish_journal(Store& store) {
  const auto pointer = co_await store.get(key::journal);
  if (!pointer || !*pointer) co_return pointer ? Result<>() : fail(pointer.error());
  const v1::Blob blob = decode<v1::Blob>(**pointer).value_or(v1::Blob());
  const auto bytes = co_await read_blob(store, blob);
  const auto journal = bytes ? decode<v1::Journal>({key::journal, *bytes}) : fail(bytes.error());

  Result<Version> done = journal ? Result<Version>() : fail(journal.error());
  for (int next = 0, count = journal ? journal->writes_size() : 0; done;) {
    Transaction batch{.conditions = {{key::journal, (*pointer)->version}}, .synced = next == count};
    if (next == count) batch.deletes = {key::journal};
    for (size_t size = 0, keys = 1; next < count && keys < Transaction::max_keys; ++keys, ++next) {
      const v1::Journal::Write& write = journal->writes(next);
      size += write.key().size() + write.value().size();
      if (size > Transaction::max_bytes) break;
      write.has_value() ? batch.put({write.key(), write.value(), absent, write.expires_ms()})
                        : batch.deletes.push_back(write.key());
    }
    const bool is_last = batch.synced;
    done = co_await store.commit(std::move(batch));
    if (done && is_last) {
      co_await drop_blob(store, blob);
      co_return Result<>();
    }
  }
  // Another may have finished it meanwhile.
  const auto now = co_await store.get(key::journal);
  co_return now && (!*now || (*now)->version != (*pointer)->version) ? Result<>() : fail(done.error());
}

}  // namespace mcphub::store
