#pragma once

#include <stop_token>
#include "common/base/listeners.h"
#include "common/base/loop.h"
#include "daemon/audit/database.h"

namespace mcphub::audit {

/// The hash-chained record of calls and changes. Records that come together are written together.
/// Event-loop thread only.
class Log {
 public:
  explicit Log(fs::path directory) : database_(std::move(directory)) {}

  /// Opens the log, and concludes as unknown what a hub that died had begun. A log that cannot be written is no
  /// reason not to start: each append fails until it can be.
  Task<> start();
  Task<> stop();

  /// Ends when the record would outlive the hub, and if it is an intent also the machine. Gives its number.
  Task<Result<uint64_t>> append(const Record& record) { return append(Entry(record)); }

  /// Removes older records now, and from time to time.
  void set_retention(Duration retention);

  /// Visits lines from a number on, a page at a time. `visit` runs on a worker thread and `after_page` on the loop;
  /// either ends the scan by giving false.
  Task<Result<>> scan(uint64_t from, bool downwards, Database::Visit visit, std::function<Task<bool>()> after_page);

  /// Visits the line of each call's newest record, newest first, back to a time. `visit` runs on a worker thread.
  Task<Result<>> scan_calls(uint64_t from, std::string since, Database::Visit visit, std::stop_token stop);

  Task<Result<ChainCheck>> verify(std::stop_token stop);
  Task<Result<>> copy_to(fs::path directory);

  /// Retention removes nothing while this is held.
  [[nodiscard]] Subscription pin();

  uint64_t last() const { return head_.seq; }
  /// How many records wait for the write that is going on to end.
  size_t queued() const { return (next_ ? next_->records.size() : 0); }
  /// Why the last append failed, if it did.
  const std::optional<Error>& fault() const { return fault_; }
  /// After a failure it tries again, since a hub that is taken out of service gets no call that would.
  Task<bool> is_writable();
  Signal grown;

 private:
  struct Group {
    std::vector<Entry> records;
    std::optional<Result<uint64_t>> first;
    Signal written;
  };

  Task<Result<uint64_t>> append(Entry record);
  void begin_group();
  Task<> write_groups();
  Result<ChainHead> write(const std::vector<Entry>& records);
  std::optional<Result<ChainHead>> write_at_once(const std::vector<Entry>& records);
  Task<> keep_pruning();
  Task<> prune();

  Database database_;
  bool has_recovered_ = false;  ///< Of whichever thread writes.
  ChainHead head_;
  std::optional<Error> fault_;
  std::shared_ptr<Group> next_;
  /// How calls ended whose intents are in the log, while it cannot be written.
  std::vector<Entry> owed_;
  Timer retry_;
  bool writing_ = false;
  Duration retention_{};
  int pins_ = 0;
  bool pruning_ = false;
  bool removing_ = false;
  bool stopping_ = false;
  Signal changed_;
};

}  // namespace mcphub::audit
