#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include "registry/search/database.h"
#include "registry/search/entry.h"

namespace mcphub::registry {

/// How far the copy of one registry has got. Times are Unix milliseconds, and 0 for never.
struct SyncState {
  std::string url;
  int64_t attempted_ms = 0;
  int64_t synced_ms = 0;  ///< When the last sync that succeeded began.
  int64_t full_ms = 0;
  std::string error;  ///< Of the last attempt.
  int64_t servers = 0;
};

struct Hit {
  std::string source;
  Entry entry;
};

/// The local copy of the registries and of the catalog: the latest version of each server, and a full-text index. It
/// is a cache, which is made anew if it is damaged or of another layout. Every method blocks, and any thread may call
/// one; reading does not wait for writing.
class Index {
 public:
  explicit Index(fs::path file) : file_(std::move(file)) {}

  /// Of a source that has none, or whose URL was another, the state is empty.
  Result<SyncState> state(const std::string& source, const std::string& url);
  Result<> set_state(const std::string& source, const SyncState& state);

  /// Takes in one page, marked with `generation`. Gives the names whose latest version it withdrew.
  Result<std::set<std::string>> merge(const std::string& source, const std::vector<Entry>& entries, int64_t generation);

  /// Deletes the source's entries that are of an older generation.
  Result<> prune(const std::string& source, int64_t generation);
  Result<> forget(const std::string& source);

  /// In every source, withdrawn or not.
  Result<std::vector<Hit>> find(const std::string& name);

  /// The registry's reason, which may be empty, if it has withdrawn that version.
  Result<std::optional<std::string>> withdrawal(const std::string& source, const std::string& name,
                                                const std::string& version);

  /// The catalog first, then the namespace of a vendor that the query names, then the rest; each by relevance.
  Result<std::vector<Hit>> search(std::string_view query, size_t limit);

 private:
  struct Connection {
    std::mutex mutex;
    std::unique_ptr<Database> database;
    uint64_t epoch = 0;
  };

  template <class Work>
  auto with(Connection& connection, Work work) -> Result<std::invoke_result_t<Work, Database&>>;
  void open(Connection& connection, bool damaged);
  std::string term_for(Database& database, std::string& word);

  fs::path file_;
  std::mutex opening_;
  std::atomic<uint64_t> epoch_ = 1;  ///< Counts the files that there have been.
  uint64_t catalog_epoch_ = 0;       ///< That of the file which has this program's catalog.
  Connection writer_;
  Connection reader_;
  /// The most used first. The reader's.
  std::vector<std::string> words_;
  std::string words_version_;
};

}  // namespace mcphub::registry
