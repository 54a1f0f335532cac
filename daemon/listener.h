#pragma once

#include "daemon/gateway/snapshot.h"
#include "daemon/http/server.h"
#include "daemon/hub.h"

namespace mcphub {

struct Listener {
  std::unique_ptr<http::Server> server;  ///< Bound, and not yet started.
  std::string origin;                    ///< As this machine reaches it.
};

/// Binds the endpoint's address by the settings of this start, and stores those only once they are known to work.
Task<Result<Listener>> open_listener(const HubOptions& options, store::Store& store, gateway::Snapshots& snapshots,
                                     http::Certificates& certificates);

/// Stores hub settings, and ends when they are in force. An empty value is the default.
Task<Result<>> remember_settings(store::Store& store, gateway::Snapshots& snapshots,
                                 std::map<std::string, std::string> values);

}  // namespace mcphub
