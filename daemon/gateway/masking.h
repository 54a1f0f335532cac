#pragma once

#include "daemon/gateway/call.h"
#include "daemon/policy/redactor.h"

namespace mcphub::gateway {

/// Keeps from a host what it is not to see of a server's words.

/// For the call's own reply: the secrets that its instance was given, and the rules that apply to it, beside what
/// `redactor` has.
policy::Redactor redactor_for(const Call& call, policy::Redactor redactor = {});

/// For what cannot be put down to one call: every rule that the caller has for that server.
policy::Redactor redactor_for(const View& view, const Server& server);

/// Redacts the reply, and takes out the resources in it that the caller is denied.
Task<> mask_reply(const Call& call, mcp::Reply& reply);

/// Has the call's notifications redacted, by the rules that are in force when each comes.
void guard_channel(Call& call, const Snapshots& snapshots);

/// Adds only the secrets: those of the call's server, and those that its instance was started with.
policy::Redactor secrets_redactor(const Call& call, policy::Redactor redactor = {});

/// Redacts at once, or on a worker if the body is large.
Task<> mask_body(policy::Redactor redactor, json::Object& body);

}  // namespace mcphub::gateway
