#include "daemon/audit/database.h"

#include <fmt/compile.h>
#include <fmt/format.h>
#include <rocksdb/db.h>

#include <rocksdb/sst_partitioner.h>
#include <rocksdb/table.h>
#include <rocksdb/write_batch.h>
#include <charconv>
#include <mutex>
#include "daemon/store/rocksdb_options.h"

namespace mcphub::audit {
namespace {

constexpr std::string_view head_key = "head";

std::string key_of(uint64_t seq) {
  return fmt::format(FMT_COMPILE("r{:016x}"), seq);
}

uint64_t seq_in(std::string_view key) {
  uint64_t seq = 0;
  if (key.size() >= 17) std::from_chars(key.begin() + 1, key.begin() + 17, seq, 16);
  return seq;
}

ChainHead head_from(const std::string& stored) {
  return stored.size() > 17 ? ChainHead{seq_in(stored), stored.substr(17)} : ChainHead();
}

std::unexpected<Error> failure(std::string_view action, const rocksdb::Status& status) {
  return fail(ErrorCode::unavailable, fmt::format("the audit log cannot be {}", action), status.ToString(),
              "check that the disk of the hub's home has room");
}

}  // namespace

struct Database::Files {
  std::unique_ptr<rocksdb::DB> db;
};

Database::Database(fs::path directory) : directory_(std::move(directory)), files_(std::make_unique<Files>()) {}

Database::~Database() = default;

Result<> Database::open() {
  rocksdb::Options options = store::common_rocksdb_options();
  options.write_buffer_size = 16U << 20U;
  // Records only ever come at the end. Kept apart from the head and the intents, which every flush has too, their files
  // overlap no others, and move down the levels without being written again.
  options.sst_partitioner_factory = rocksdb::NewSstPartitionerFixedPrefixFactory(1);
  options.max_bytes_for_level_base = 64U << 10U;
  options.max_bytes_for_level_multiplier = 40;
  options.compression_per_level = {rocksdb::kNoCompression, rocksdb::kLZ4Compression};

  rocksdb::BlockBasedTableOptions table;
  table.block_size = 32U << 10U;
  table.no_block_cache = true;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));

  const std::scoped_lock lock(mutex_);
  files_->db.reset();
  rocksdb::DB* db = nullptr;
  rocksdb::Status status = rocksdb::DB::Open(options, directory_, &db);
  // A log that has no room to grow can still be read.
  if (!status.ok()) std::ignore = rocksdb::DB::OpenForReadOnly(options, directory_, &db);
  files_->db.reset(db);
  std::string head;
  if (status.ok()) status = db->Get({}, head_key, &head);
  if (!status.ok() && !status.IsNotFound()) return failure("written", status);
  head_ = head_from(head);
  // Whatever became of the head, no record is written over.
  const std::unique_ptr<rocksdb::Iterator> last(db->NewIterator({}));
  last->SeekToLast();
  if (last->Valid() && seq_in(last->key().ToStringView()) > head_.seq)
    head_ = {seq_in(last->key().ToStringView()), read_record(last->value().ToStringView()).hash()};
  return {};
}

Result<ChainHead> Database::append(const std::vector<Entry>& records, bool synced) {
  if (fault_ && Clock::now() >= next_try_) {
    const auto opened = open();
    fault_ = opened ? std::nullopt : std::optional(opened.error());
    if (fault_) next_try_ = Clock::now() + 250ms;
  }
  if (fault_) return fail(*fault_);
  if (records.empty()) return head_;
  return *write(records, synced ? Manner::synced : Manner::unsynced);
}

std::optional<Result<ChainHead>> Database::append_at_once(const std::vector<Entry>& records) {
  return fault_ ? std::nullopt : write(records, Manner::at_once);
}

std::optional<Result<ChainHead>> Database::write(const std::vector<Entry>& records, Manner manner) {
  ChainHead head = head_;
  rocksdb::WriteBatch batch(records.size() * 1024);
  for (const Entry& record : records) {
    const std::string line = head.extend(record.text);
    batch.Put(key_of(head.seq), line);
    if (record.is_intent) {
      batch.Put("i" + record.call, line);
    } else if (record.continues) {
      batch.Delete("i" + record.call);
    }
    if (record.pruned_through > 0) batch.DeleteRange(key_of(0), key_of(record.pruned_through + 1));
  }
  batch.Put(head_key, key_of(head.seq) + head.hash);
  rocksdb::WriteOptions options;
  options.sync = manner == Manner::synced;
  options.no_slowdown = manner == Manner::at_once;
  if (const auto status = files_->db->Write(options, &batch); !status.ok()) {
    if (options.no_slowdown && status.IsIncomplete()) return std::nullopt;
    fault_ = failure("written", status).error();
    return fail(*fault_);
  }
  return head_ = head;
}

Result<> Database::walk(std::string_view from, bool downwards,
                        const std::function<bool(std::string_view, std::string_view)>& visit) {
  const std::shared_lock lock(mutex_);
  if (!files_->db) return failure("read", rocksdb::Status::IOError("it could not be opened"));
  rocksdb::ReadOptions options;
  options.fill_cache = false;
  const std::unique_ptr<rocksdb::Iterator> at(files_->db->NewIterator(options));
  downwards ? at->SeekForPrev(from) : at->Seek(from);
  while (at->Valid() && at->key().starts_with(from.substr(0, 1)) &&
         visit(at->key().ToStringView(), at->value().ToStringView()))
    downwards ? at->Prev() : at->Next();
  if (!at->status().ok()) return failure("read", at->status());
  return {};
}

Result<std::vector<Record>> Database::open_intents() {
  std::vector<Record> intents;
  auto done = walk("i", false, [&](std::string_view, std::string_view line) {
    intents.push_back(read_record(line));
    return true;
  });
  if (!done) return fail(done.error());
  return intents;
}

Result<ChainHead> Database::stored_head() {
  std::string head;
  auto done = walk(head_key, false, [&](std::string_view, std::string_view value) {
    head = value;
    return false;
  });
  if (!done) return fail(done.error());
  return head_from(head);
}

Result<> Database::scan(uint64_t from, bool downwards, const Visit& visit) {
  return walk(key_of(from), downwards,
              [&](std::string_view key, std::string_view line) { return visit(seq_in(key), line); });
}

Result<> Database::reclaim(uint64_t through) {
  const std::shared_lock lock(mutex_);
  if (!files_->db) return {};
  const std::string first = key_of(0);
  const std::string last = key_of(through);
  const rocksdb::Slice begin(first);
  const rocksdb::Slice end(last);
  rocksdb::CompactRangeOptions options;
  options.exclusive_manual_compaction = false;
  if (const auto status = files_->db->CompactRange(options, &begin, &end); !status.ok())
    return failure("compacted", status);
  return {};
}

Result<> Database::copy_to(const fs::path& directory) {
  const std::shared_lock lock(mutex_);
  const auto status =
      files_->db ? store::checkpoint(*files_->db, directory) : rocksdb::Status::IOError("it could not be opened");
  if (!status.ok()) return failure("copied", status);
  return {};
}

}  // namespace mcphub::audit
