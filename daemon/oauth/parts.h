#pragma once

#include "common/base/loop.h"
#include "daemon/audit/log.h"
#include "daemon/gateway/snapshot.h"

namespace mcphub::oauth {

/// What the OAuth code needs of the hub. Event-loop thread only.
struct Parts {
  store::Store& store;
  const identity::Vault& vault;
  gateway::Snapshots& snapshots;
  audit::Log& audit;
  std::stop_token stopping;
  std::string own_origin;  ///< Of the HTTP listener.

  /// Where browsers and hosts reach the hub.
  const std::string& origin() const {
    const std::string& given = snapshots.current()->settings.public_url;
    return given.empty() ? own_origin : given;
  }
  std::string redirect_uri() const { return origin() + "/oauth/callback"; }

  /// Stores a record sealed, under its key.
  Task<Result<>> keep(std::string key, const google::protobuf::Message& record, std::optional<Duration> lifetime);
  /// `not_found` if it is not there, or cannot be unsealed. With `once`, only one reader ever gets it.
  Task<Result<>> recall(std::string key, google::protobuf::Message& record, bool once);

  /// Puts what came about without an admin call into the audit log. `facts` is JSON.
  Task<> record(std::string method, std::string user, std::string server, std::string facts = {});

  /// `stop` waits for as long as this is held.
  [[nodiscard]] Subscription begin_work();
  Task<> stop();

  int working = 0;
  Signal worked;
};

}  // namespace mcphub::oauth
