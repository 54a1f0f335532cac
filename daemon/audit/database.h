#pragma once

#include <functional>
#include <memory>
#include <shared_mutex>
#include <vector>
#include "common/base/clock.h"
#include "common/base/files.h"
#include "common/mcp/audit_chain.h"
#include "daemon/audit/record.h"

namespace mcphub::audit {

using mcp::ChainCheck;
using mcp::ChainHead;

/// The log on disk: a RocksDB of its own, with each line under its number. Everything but `append_at_once` blocks. One
/// thread at a time may write while any others read.
class Database {
 public:
  explicit Database(fs::path directory);
  ~Database();

  /// Appends all the records or none, and gives the new head. After a failure it opens the files anew.
  Result<ChainHead> append(const std::vector<Entry>& records, bool synced);

  /// An unsynced `append` that only hands its bytes to the kernel. Gives nothing, and has written nothing, if it would
  /// have to wait or to open the files.
  std::optional<Result<ChainHead>> append_at_once(const std::vector<Entry>& records);

  /// The intents that no later record has concluded.
  Result<std::vector<Record>> open_intents();

  /// The head that was stored with the last append.
  Result<ChainHead> stored_head();
  /// Frees the disk of removed records. Left to itself RocksDB would not, since no new file overlaps theirs.
  Result<> reclaim(uint64_t through);
  /// Into a new directory, as of one moment.
  Result<> copy_to(const fs::path& directory);

  /// Visits lines from that number on, upwards or downwards, until `visit` gives false.
  using Visit = std::function<bool(uint64_t seq, std::string_view line)>;
  Result<> scan(uint64_t from, bool downwards, const Visit& visit);

 private:
  struct Files;
  Result<> open();
  enum class Manner { at_once, unsynced, synced };
  std::optional<Result<ChainHead>> write(const std::vector<Entry>& records, Manner manner);
  Result<> walk(std::string_view from, bool downwards,
                const std::function<bool(std::string_view, std::string_view)>& visit);

  fs::path directory_;
  std::shared_mutex mutex_;  ///< Held alone only to replace `files_`.
  std::unique_ptr<Files> files_;
  ChainHead head_;
  std::optional<Error> fault_ = Error();
  TimePoint next_try_;
};

}  // namespace mcphub::audit
