#pragma once

#include "daemon/endpoint/visit.h"

namespace mcphub::endpoint {

/// What a host has been told of its lists. An empty version is not known, and is announced.
struct Known {
  std::string tools;

  static Known of(const gateway::Snapshot& snapshot);
};

struct Interest {
  bool tools = false;
  /// The params of every notification.
  json::Object params;
};

/// Announces changes on the streams that hosts keep open, in both eras. Event-loop thread only.
class Announcer {
 public:
  explicit Announcer(gateway::Snapshots& snapshots);

  /// Holds the stream until the host disconnects or falls far behind, its token ends, `stop` is requested, or
  /// `close` is called. Changes that come together are announced once.
  Task<> announce(const Visit& visit, const Interest& interest, Known& known, std::stop_token stop);

  void close();

 private:
  gateway::Snapshots& snapshots_;
  Subscription subscription_;
  Signal changed_;
  bool closed_ = false;
};

}  // namespace mcphub::endpoint
