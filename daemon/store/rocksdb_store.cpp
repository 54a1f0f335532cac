#include "daemon/store/rocksdb_store.h"

#include <fmt/format.h>
#include <rocksdb/compaction_filter.h>
#include <rocksdb/db.h>
#include <rocksdb/write_batch.h>

#include <boost/endian/conversion.hpp>

#include "common/base/loop.h"
#include "common/base/mutex.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/store/rocksdb_options.h"

namespace mcphub::store {
namespace {

/// Holds the newest version, as an entry with no value.
constexpr std::string_view counter_key = "!version";

/// A stored value is its version and its expiry time, each 8 bytes big-endian, and then the record.
constexpr size_t header_size = 16;

std::string pack(Version version, int64_t expires_ms, std::string_view value) {
  std::string packed(header_size, '\0');
  boost::endian::store_big_u64(reinterpret_cast<unsigned char*>(packed.data()), version);
  boost::endian::store_big_s64(reinterpret_cast<unsigned char*>(&packed[8]), expires_ms);
  return packed.append(value);
}

int64_t expiry_of(const rocksdb::Slice& packed) {
  return boost::endian::load_big_s64(reinterpret_cast<const unsigned char*>(packed.data()) + 8);
}

bool is_live(const rocksdb::Slice& packed) {
  return packed.size() >= header_size && (expiry_of(packed) == 0 || expiry_of(packed) > unix_millis());
}

Entry unpack(std::string key, const rocksdb::Slice& packed) {
  return {std::move(key), std::string(packed.ToStringView().substr(header_size)),
          boost::endian::load_big_u64(reinterpret_cast<const unsigned char*>(packed.data())), expiry_of(packed)};
}

std::unexpected<Error> store_failure(std::string_view action, const rocksdb::Status& status) {
  return fail(ErrorCode::unavailable, fmt::format("could not {} the store", action), status.ToString());
}

class ExpiryFilter : public rocksdb::CompactionFilter {
 public:
  bool Filter(int /*level*/, const rocksdb::Slice& /*key*/, const rocksdb::Slice& value, std::string* /*replacement*/,
              bool* /*replaced*/) const override {
    return !is_live(value);
  }
  const char* Name() const override { return "mcphub.expiry"; }
};

class RocksStore final : public Store {
 public:
  explicit RocksStore(rocksdb::DB* db) : db_(db) {}

  Task<Result<std::optional<Entry>>> get(std::string key) override {
    const auto busy = begin_work();
    co_return co_await offload([&] { return read(key); });
  }

  Task<Result<std::vector<Entry>>> scan(std::string prefix) override {
    const auto busy = begin_work();
    co_return co_await offload([&]() -> Result<std::vector<Entry>> {
      std::vector<Entry> entries;
      std::unique_ptr<rocksdb::Iterator> at(db_->NewIterator({}));
      for (at->Seek(prefix); at->Valid() && at->key().starts_with(prefix); at->Next()) {
        if (is_live(at->value()) && at->key() != counter_key)
          entries.push_back(unpack(at->key().ToString(), at->value()));
      }
      if (!at->status().ok()) return store_failure("read", at->status());
      return entries;
    });
  }

  Task<Result<Version>> commit(Transaction transaction) override {
    if (auto fits = transaction.check_size(); !fits) co_return fail(fits.error());
    const auto busy = begin_work();
    const Subscription turn = co_await writing_.lock();
    auto version = co_await offload([&] { return write(transaction); });
    if (version) {
      for (const auto& put : transaction.puts) watchers_.notify(put.key);
      for (const auto& key : transaction.deletes) watchers_.notify(key);
    }
    co_return version;
  }

  Subscription watch(std::string prefix, std::function<void(const std::string&)> changed) override {
    return watchers_.add([prefix = std::move(prefix), changed = std::move(changed)](const std::string& key) {
      if (key.starts_with(prefix)) changed(key);
    });
  }

  Task<Result<>> copy_to(fs::path directory) override {
    const auto busy = begin_work();
    co_return co_await offload([&]() -> Result<> {
      if (auto status = checkpoint(*db_, directory); !status.ok()) return store_failure("copy", status);
      return write_file(directory / "FORMAT", fmt::format("{}\n", format_version));
    });
  }

  Task<> close() override {
    while (working_ > 0) co_await worked_.wait();
  }

 private:
  Finally<std::function<void()>> begin_work() {
    ++working_;
    return Finally<std::function<void()>>([this] {
      if (--working_ == 0) worked_.notify();
    });
  }

  Result<std::optional<Entry>> read(std::string_view key) const {
    std::string packed;
    rocksdb::Status status = db_->Get({}, key, &packed);
    if (!status.ok() && !status.IsNotFound()) return store_failure("read", status);
    if (!is_live(packed)) return std::nullopt;
    return unpack(std::string(key), packed);
  }

  Result<Version> version_of(std::string_view key) const {
    auto entry = read(key);
    if (!entry) return fail(entry.error());
    return *entry ? (*entry)->version : absent;
  }

  Result<Version> write(const Transaction& transaction) {
    for (const auto& condition : transaction.conditions) {
      auto found = version_of(condition.key);
      if (!found) return found;
      if (*found != condition.version) return fail(ErrorCode::conflict, "another change came first", {}, "try again");
    }
    auto version = version_of(counter_key);
    if (!version) return version;
    ++*version;
    rocksdb::WriteBatch batch;
    batch.Put(counter_key, pack(*version, 0, {}));
    for (const auto& key : transaction.deletes) batch.Delete(key);
    for (const auto& put : transaction.puts) {
      batch.Put(put.key, pack(*version, put.lifetime ? unix_millis() + put.lifetime->count() : 0, put.value));
    }
    rocksdb::WriteOptions options;
    options.sync = transaction.synced;
    if (auto status = db_->Write(options, &batch); !status.ok()) return store_failure("write to", status);
    return version;
  }

  std::unique_ptr<rocksdb::DB> db_;
  Mutex writing_;  ///< One commit at a time, so that conditions hold and watchers hear in order.
  int working_ = 0;
  Signal worked_;
  Listeners<const std::string&> watchers_;
};

/// The format stands in a file of its own, for RocksDB rewrites files even as it opens them.
Result<> check_format(const fs::path& directory) {
  const fs::path file = directory / "FORMAT";
  if (!path_exists(file) && !path_exists(directory / "CURRENT")) {
    if (auto made = make_private_directory(directory); !made) return made;
    return write_file(file, fmt::format("{}\n", format_version));
  }
  auto text = read_file(file);
  if (!text) return fail(text.error());
  auto found = parse_count(*text);
  if (!found) return fail(found.error().within(file.string() + " does not hold a format version"));
  if (*found == format_version) return {};
  // Each format so far only adds to the last, with what an older hub would ignore to its harm.
  if (*found < format_version) return write_file(file, fmt::format("{}\n", format_version));
  return fail(newer_format("the store in " + directory.string(), *found));
}

}  // namespace

Error newer_format(std::string_view what, uint64_t format) {
  return {ErrorCode::failed, fmt::format("{} was written by a newer mcphub", what),
          fmt::format("its format is {}, and this version reads format {}", format, format_version),
          "upgrade mcphub; nothing was changed"};
}

Task<Result<>> save_as_rocksdb(std::vector<Entry> entries, fs::path directory) {
  auto copy = co_await offload([&] { return open_rocksdb(directory); });
  if (!copy) co_return fail(copy.error());
  for (Entry& entry : entries) {
    Transaction one{.synced = &entry == &entries.back()};
    one.put(std::move(entry));
    if (auto done = co_await (*copy)->commit(std::move(one)); !done) co_return fail(done.error());
  }
  co_await run_blocking([&] { copy->reset(); });
  co_return Result<>();
}

Result<std::unique_ptr<Store>> open_rocksdb(const fs::path& directory) {
  if (auto checked = check_format(directory); !checked) return fail(checked.error());
  static const ExpiryFilter expiry;
  rocksdb::Options options = common_rocksdb_options();
  options.compaction_filter = &expiry;
  rocksdb::DB* db = nullptr;
  if (auto status = rocksdb::DB::Open(options, directory, &db); !status.ok()) return store_failure("open", status);
  return std::make_unique<RocksStore>(db);
}

}  // namespace mcphub::store
