#pragma once

#include <optional>
#include <stop_token>

#include "common/base/task.h"
#include "daemon/supervisor/server_spec.h"

namespace mcphub::supervisor {

/// What running a server needs of a cluster. `user` is empty for a shared instance. Event-loop thread only.
class Placement {
 public:
  virtual ~Placement() = default;

  /// Whether the instance belongs on this node.
  virtual bool is_here(const ServerSpec& spec, const std::string& user) const = 0;

  /// Fails while nothing may be sent to the server's instances here, since the node's lease has ended.
  virtual Result<> check_lease(const ServerSpec& spec) const = 0;

  /// Makes ready what the instance needs of this node's disk.
  virtual Task<Result<>> provide(std::shared_ptr<const ServerSpec> spec, std::string user, std::stop_token stop) = 0;

  /// Has the instance started and listed by its node. Nothing if that is this one.
  virtual Task<std::optional<Result<store::v1::Directory>>> list_elsewhere(std::shared_ptr<const ServerSpec> spec,
                                                                           std::string user, std::stop_token stop) = 0;
};

}  // namespace mcphub::supervisor
