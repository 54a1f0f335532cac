#pragma once

#include "daemon/cluster/parts.h"

/// Calls and verdicts as they cross between nodes.
namespace mcphub::cluster {

wire::Call encode_call(const gateway::Call& call, wire::Call::Purpose purpose);

/// Waits a moment for a snapshot that is as new as the sender's, in what concerns the call's server.
Task<Result<gateway::Call>> decode_call(const wire::Call& sent, gateway::Snapshots& snapshots, std::stop_token stop);

wire::CallEvent encode_verdict(const gateway::Verdict& verdict, const gateway::Call& call);
gateway::Verdict decode_verdict(const wire::CallEvent::Verdict& sent);

}  // namespace mcphub::cluster
