#pragma once

#include "daemon/gateway/call.h"
#include "daemon/gateway/claims.h"
#include "daemon/gateway/finder.h"

namespace mcphub::gateway {

/// Turns a call of `call_tool` or `call_read_tool` into the call that it holds, so that every later phase sees the real
/// tool. One that holds none stays as it is.
void unwrap(Call& call);

/// Whether the call is for one of the tools of search mode.
bool is_for_search(const Call& call);
Task<Verdict> answer_search(const Call& call, Finder& finder, Claims& claims);

/// Keeps `call_read_tool` to tools that read. The call has been resolved.
std::optional<Verdict> check_wrapper(const Call& call);

/// A model made up the name of a wrapped tool, and a host would keep a JSON-RPC error from it.
Verdict no_such_wrapped_tool(const Call& call, std::string_view name);

}  // namespace mcphub::gateway
