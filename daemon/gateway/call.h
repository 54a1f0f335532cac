#pragma once

#include "common/mcp/call.h"
#include "daemon/gateway/snapshot.h"

namespace mcphub::gateway {

/// One request on its way through the gateway.
struct Call {
  std::shared_ptr<const Snapshot> snapshot;
  identity::Caller caller;
  /// Names the host for `instances=per-session`, in letters and digits. If it is empty, the client does.
  std::string session;
  mcp::Request request;
  mcp::Channel channel;

  Route route;  ///< Set by the gateway.
};

enum class Outcome { ok, error, refused, cancelled, unknown };

std::string_view name_of(Outcome outcome);

/// How a call ended, and what its host is told.
struct Verdict {
  Outcome outcome;
  mcp::Reply reply;
};

/// A JSON-RPC error: the request itself is at fault.
Verdict protocol_error(int code, std::string_view message);

/// The hub ends the call itself. For a tool that is a result with `isError`, which a model gets to read.
Verdict ended_by_hub(const Call& call, Outcome outcome, std::string_view explanation);

}  // namespace mcphub::gateway
