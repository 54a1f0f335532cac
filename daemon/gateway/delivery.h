#pragma once

#include "daemon/gateway/call.h"
#include "daemon/supervisor/supervisor.h"

namespace mcphub::gateway {

/// Takes a call whose server is known to an instance of that server.

/// The instance that serves the call.
supervisor::InstanceKey instance_key(const Call& call);

/// The session by which a per-session server tells hosts apart.
std::string session_of(const identity::Caller& caller, const std::string& session);

/// Waits for that instance, starting it if need be.
Task<Result<supervisor::Lease>> acquire(supervisor::Supervisor& supervisor, const Call& call, std::stop_token stop);

/// Sends the request in the server's own terms, and leaves it in the host's. It is sent again only if the server
/// cannot have acted on it.
Task<Verdict> send(supervisor::Supervisor& supervisor, Snapshots& snapshots, Call& call);

/// The same, where the instance belongs on this node.
Task<Verdict> send_here(supervisor::Supervisor& supervisor, Snapshots& snapshots, Call& call);

/// Holds a subscription at the call's instance on this node, until it is stopped or lost.
Task<upstream::Answer> follow_here(supervisor::Supervisor& supervisor, const Call& call,
                                   const upstream::Follower& follower);

Verdict verdict_of(const Call& call, upstream::Answer answer);

}  // namespace mcphub::gateway
