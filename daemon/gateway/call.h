#pragma once

#include "common/mcp/call.h"
#include "daemon/gateway/view.h"

namespace mcphub::gateway {

/// One request on its way through the gateway.
struct Call {
  std::shared_ptr<const Snapshot> snapshot;
  identity::Caller caller;
  /// The server at whose own route it came in. Empty where servers are combined.
  std::string scope;
  /// Names the host for `instances=per-session`, in letters and digits. If it is empty, the client does.
  std::string session;
  mcp::Request request;
  mcp::Channel channel;

  /// Narrows a combined view to one server, whose names stay the combined ones.
  std::string only_server;

  View view() const { return {*snapshot, scope, only_server}; }

  /// The rest is set by the gateway.
  Route route;
  /// What the request is about, in the server's own terms: the member of its params that has to change, and how.
  std::string subject_key;
  std::string own_subject;
  /// Where that is a resource or a template.
  std::string shown_uri;
  std::string own_uri;
  /// Where it is a task: the session of the instance that has it.
  std::optional<std::string> task_session;
  /// Set if it continues a call that asked the host something.
  std::optional<store::v1::RequestState> resumed;
};

enum class Outcome { ok, error, refused, cancelled, unknown };
std::string_view name_of(Outcome outcome);

/// How a call ended, and what its host is told.
struct Verdict {
  Outcome outcome;
  mcp::Reply reply;
  /// Of `resources/subscribe`: updates go to the call's `notify_later` while this is held. It comes with a failure
  /// too, if the server may yet accept.
  Subscription subscription;
};

/// A JSON-RPC error: the request itself is at fault.
Verdict protocol_error(int code, std::string_view message, std::string_view data = {});

/// The hub ends the call itself. For a tool that is a result with `isError`, which a model gets to read.
Verdict ended_by_hub(const Call& call, Outcome outcome, std::string_view explanation);

}  // namespace mcphub::gateway
