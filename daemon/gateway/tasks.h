#pragma once

#include "daemon/gateway/call.h"

namespace mcphub::gateway {

/// The tasks that servers have made. Hosts know each by an id of the hub's, which works only for the user and client
/// whose call made the task, and only in that era. Event-loop thread only.
class Tasks {
 public:
  explicit Tasks(store::Store& store) : store_(store) {}

  static bool is_about_one(std::string_view method);

  /// Finds the server and the instance. For a task that is unknown or another's, it leaves the route empty.
  Task<std::optional<Verdict>> resolve(Call& call);

  /// Records the task if the reply makes one, and puts the hub's ids in place of the server's.
  Task<Result<>> publish(const Call& call, mcp::Reply& reply);

  /// The ids of the caller's 2025-11-25 tasks, in order.
  Task<Result<std::vector<std::string>>> ids_of(const identity::Caller& caller);

 private:
  store::Store& store_;
};

}  // namespace mcphub::gateway
