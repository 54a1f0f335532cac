#pragma once

#include "daemon/upstream/rpc.h"

namespace mcphub::upstream {

/// What a server says of itself at the opening.
struct Greeting {
  mcp::Revision revision = mcp::modern;
  std::string capabilities = "{}";
  std::string instructions;
};

struct Opening {
  bool expect_legacy = false;
  bool offer_roots = false;
  Duration timeout{};
  TimePoint deadline;
  std::stop_token stop;
};

/// Settles the revision. It opens in the era that is expected, and tries the other if the server refuses that or
/// stays silent.
Task<Result<Greeting>> shake_hands(Rpc& rpc, Opening opening);

}  // namespace mcphub::upstream
