#pragma once

#include <map>
#include "daemon/gateway/view.h"

namespace mcphub::gateway {

/// Which server's URIs stay as they are where servers are combined. An origin belongs to the first server that shows
/// it, until that server is removed; the same origin in another server's URIs is qualified. Event-loop thread only.
class Claims {
 public:
  /// A server with more origins than this claims whole schemes, and one with twice as many nothing further.
  static constexpr size_t max_named_origins = 64;

  Claims(store::Store& store, Snapshots& snapshots) : store_(store), snapshots_(snapshots) {}

  Task<Result<>> load();
  /// Takes up what other nodes have claimed.
  Task<Result<>> reload();

  /// Ends when nothing is being written.
  Task<> stop();

  /// Puts the server's URIs in `body` as hosts are to know them, claiming what is free.
  void publish(const Server& server, json::Object& body);

  /// The same for one URI. Nothing if it stays as it is.
  std::optional<std::string> publish(const Server& server, const std::string& uri);

  struct Location {
    const Server* server = nullptr;  ///< Null if the view has no such server.
    std::string uri;
  };
  /// The way back, for a URI or a template. What nobody has claimed is of the only server that has resources.
  Location locate(const View& view, const std::string& uri) const;

 private:
  void follow(const Snapshot& snapshot);
  const store::v1::Claim* find(const std::string& origin) const;
  bool claim(const Server& server, std::string origin);
  void note_change(const std::string& origin);
  Task<> save();

  store::Store& store_;
  Snapshots& snapshots_;
  Subscription subscription_;
  std::map<std::string, store::v1::Claim> claims_;  ///< By origin.
  std::map<std::string, size_t> counts_;            ///< By the server's id.
  std::set<std::string> unsaved_;
  uint64_t changes_ = 0;
  bool saving_ = false;
  Signal saved_;
};

}  // namespace mcphub::gateway
