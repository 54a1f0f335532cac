#pragma once

#include <map>
#include "common/base/loop.h"
#include "daemon/store/records.h"
#include "registry/search/entry.h"

namespace mcphub::install {

/// What the hub's own registry is called as a source. No other can have this name.
inline constexpr std::string_view own_source = "@hub";

/// The hub's own registry. A version never changes, but for being withdrawn. Event-loop thread only.
class Publications {
 public:
  using Publication = store::v1::Publication;
  using Versions = std::map<std::pair<std::string, std::string>, Publication>;

  explicit Publications(store::Store& store) : store_(store) {}

  /// Also takes up what other nodes have published.
  Task<Result<>> load();
  /// From the text of a `server.json`. The same again is no error, and undoes a withdrawal.
  Task<Result<Publication>> publish(std::string text);
  /// With an empty version, all.
  Task<Result<std::vector<Publication>>> withdraw(std::string name, std::string version, std::string reason);

  /// By name and version.
  const Versions& versions() const { return versions_; }
  std::vector<const Publication*> versions_of(const std::string& name) const;
  /// With an empty version, the latest. Null if there is none.
  const Publication* find(const std::string& name, const std::string& version) const;
  /// A withdrawn one is the latest only if all are withdrawn.
  bool is_latest(const Publication& one) const { return latest_.at(one.name()) == one.version(); }
  registry::Entry entry_of(const Publication& one) const;

  /// Counts the changes.
  uint64_t edition() const { return edition_; }

 private:
  Task<Result<>> write(Publication one, store::Version version);
  void find_latest(const std::string& name);

  store::Store& store_;
  Versions versions_;
  std::map<std::string, std::string> latest_;
  uint64_t edition_ = 1;
};

}  // namespace mcphub::install
