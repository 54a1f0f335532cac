#pragma once

#include "daemon/supervisor/server_spec.h"
#include "daemon/upstream/remote.h"

namespace mcphub::supervisor {

/// What running a remote server needs of OAuth. Event-loop thread only.
class Logins {
 public:
  virtual ~Logins() = default;

  /// For an instance of that user's, or with an empty name a shared one. Null if the server is not to use OAuth.
  virtual std::shared_ptr<upstream::Bearer> bearer_for(std::shared_ptr<const ServerSpec> spec, std::string user) = 0;

  /// Where that user can give the login that the server last asked for.
  virtual Task<Result<std::string>> link_for(std::shared_ptr<const ServerSpec> spec, std::string user,
                                             std::stop_token stop) = 0;
};

}  // namespace mcphub::supervisor
