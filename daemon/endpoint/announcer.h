#pragma once

#include "daemon/endpoint/mailbox.h"
#include "daemon/endpoint/visit.h"

namespace mcphub::endpoint {

/// What a host has been told of its lists. An empty version is not known, and is announced.
using Known = gateway::Versions;

struct Interest {
  bool tools = false;
  bool prompts = false;
  bool resources = false;
  /// The params of every announcement.
  json::Object params;
};

/// The most resources that one session or one listen stream may subscribe to.
inline constexpr size_t max_subscriptions = 256;

/// Serves the streams that hosts keep open, in both eras: changes of lists, and what comes to the host's mailbox.
/// Event-loop thread only.
class Announcer {
 public:
  Announcer(gateway::Snapshots& snapshots, gateway::Gateway& gateway);

  /// Holds the stream until the host disconnects or falls far behind, its token ends, `stop` is requested, or
  /// `close` is called. Changes that come together are announced once.
  Task<> announce(const Visit& visit, const Interest& interest, Known& known, Mailbox& mailbox, std::stop_token stop);

  Task<> close();

 private:
  Task<> tell_all();

  gateway::Snapshots& snapshots_;
  gateway::Gateway& gateway_;
  std::stop_source closing_;
  Listeners<> streams_;
  bool has_news_ = false;
  bool telling_ = false;
  Signal told_;
  Subscription on_snapshot_;
};

}  // namespace mcphub::endpoint
