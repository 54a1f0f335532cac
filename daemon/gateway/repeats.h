#pragma once

#include "daemon/gateway/call.h"

namespace mcphub::gateway {

/// The phases that keep a call from being sent twice. Event-loop thread only.
class Repeats {
 public:
  explicit Repeats(store::Store& store) : records(store) {}

  /// Answers a repeat, after waiting for the call that it repeats. Any other call keeps its repeats waiting.
  Task<std::optional<Verdict>> notice(Call& call);

  /// Stores the intent, just before the call is sent. Fails with `conflict` if it has become a repeat.
  Task<Result<>> begin(Call& call);

  /// Stores how the round ended. The reply has been redacted, and is still in the server's terms.
  Task<> settle(Call& call, const Verdict& verdict);

  policy::OnceRecords records;
};

}  // namespace mcphub::gateway
