#include "daemon/store/blobs.h"

#include <fmt/format.h>

#include "common/base/crypto.h"

namespace mcphub::store {
namespace {

constexpr size_t chunk_size = Transaction::max_bytes / 2;

std::string chunk_key(const v1::Blob& blob, size_t index) {
  return fmt::format("{}{}/{:06}", key::blobs, blob.id(), index);
}

}  // namespace

Task<Result<v1::Blob>> stage_blob(Store& store, std::string bytes) {
  v1::Blob blob;
  blob.set_id(fmt::format("{:013}-{}", unix_millis(), hex(random_bytes(8))));
  blob.set_hash(sha256(bytes));
  for (size_t at = 0; at < bytes.size(); at += chunk_size) {
    // The synced write of the pointer takes these to the disk with it.
    auto done = co_await store.commit(
        {.puts = {{chunk_key(blob, blob.chunks()), bytes.substr(at, chunk_size)}}, .synced = false});
    if (!done) co_return fail(done.error());
    blob.set_chunks(blob.chunks() + 1);
  }
  co_return blob;
}

Task<Result<std::string>> read_blob(Store& store, v1::Blob blob) {
  auto chunks = co_await store.scan(key::blobs + blob.id() + "/");
  if (!chunks) co_return fail(chunks.error());
  std::string bytes;
  for (const Entry& chunk : *chunks) bytes += chunk.value;
  if (sha256(bytes) != blob.hash())
    co_return fail(ErrorCode::conflict, "the stored blob " + blob.id() + " is not whole");
  co_return bytes;
}

Task<> drop_blob(Store& store, v1::Blob blob) {
  for (size_t index = 0; index < blob.chunks(); ++index) {
    if (!co_await store.commit({.deletes = {chunk_key(blob, index)}, .synced = false})) break;
  }
}

Task<> drop_unused_blob(Store& store, v1::Blob blob, Error failure) {
  if (failure.code == ErrorCode::conflict || failure.code == ErrorCode::invalid)
    co_await drop_blob(store, std::move(blob));
}

Task<Result<>> sweep_blobs(Store& store, std::set<std::string> kept_ids) {
  const std::string recent = fmt::format("{}{:013}", key::blobs, unix_millis() - staging_time.count());
  auto chunks = co_await store.scan(key::blobs);
  if (!chunks) co_return fail(chunks.error());
  for (const Entry& chunk : *chunks) {
    if (store.is_shared() && chunk.key.contains('-') && chunk.key > recent) continue;
    if (kept_ids.contains(chunk.key.substr(key::blobs.size(), chunk.key.rfind('/') - key::blobs.size()))) continue;
    if (auto done = co_await store.commit({.deletes = {chunk.key}, .synced = false}); !done)
      co_return fail(done.error());
  }
  co_return Result<>();
}

}  // namespace mcphub::store
