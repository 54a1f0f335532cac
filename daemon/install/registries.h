#pragma once

#include <map>
#include "common/base/home.h"
#include "common/base/loop.h"
#include "daemon/install/publications.h"
#include "daemon/store/store.h"
#include "mcphub/store/v1/records.pb.h"
#include "registry/fetch/tool.h"
#include "registry/search/index.h"

namespace mcphub::install {

/// The sources that servers are found in, and the hub's copy of them. No registry is contacted before a search or an
/// install needs it. Event-loop thread only.
class Registries {
 public:
  struct Source {
    std::string name;
    registry::SyncState state;

    /// About a copy that could not be brought up to date; empty if it could.
    std::string warning() const;
  };

  Registries(const Home& home, store::Store& store) : store_(store), index_(home.cache() / "search.db"), own_(store) {}

  Publications& own() { return own_; }

  static Result<> check(const std::string& name, const std::string& url);

  /// All of them if `name` is empty.
  Task<Result<std::vector<Source>>> list(std::string name = {});
  Task<Result<>> add(std::string name, std::string url);
  Task<Result<>> remove(std::string name);
  /// Drops the copy of one that is gone or has moved.
  Task<Result<>> forget(std::string name);

  /// Joins the sync that is running, or begins one. `stop` ends only the wait.
  Task<Result<>> sync(Source source, bool full, registry::Progress progress, std::stop_token stop);

  /// Waits for the sources that were never asked, and has those that are out of date synced meanwhile.
  Task<> prepare(registry::Progress progress, std::stop_token stop);

  Task<Result<std::vector<registry::Hit>>> search(std::string query, size_t limit);

  struct Listed {
    registry::Hit hit;
    std::vector<std::string> warnings;
  };
  /// Asks the registries themselves, since a copy may not know of a withdrawal yet. The copy serves if they cannot
  /// be reached. `source` may be empty. With `urls`, those are the registries, by name, and not the stored ones.
  using Urls = std::map<std::string, std::string>;
  Task<Result<Listed>> look_up(std::string name, std::string version, std::string source, std::stop_token stop,
                               std::optional<Urls> urls = {});

  /// The registry's reason, if the copy knows that the installed version was withdrawn.
  Task<std::optional<std::string>> withdrawal(store::v1::Origin origin);

  /// Ends the syncs, and waits for that.
  Task<> stop();

 private:
  struct Run;
  std::shared_ptr<Run> begin(const Source& source, bool full);
  Task<> run(Source source, bool full, std::shared_ptr<Run> run);
  Task<> cancel(std::string name);

  store::Store& store_;
  registry::Index index_;
  Publications own_;
  uint64_t own_indexed_ = 0;  ///< The edition.
  std::map<std::string, std::shared_ptr<Run>> runs_;
  bool stopped_ = false;
};

}  // namespace mcphub::install
