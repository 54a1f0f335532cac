#include "daemon/gateway/waiting_calls.h"

#include <algorithm>
#include "common/mcp/json_check.h"

namespace mcphub::gateway {

bool still_waits(const policy::QueuedCall& request, const Snapshot& snapshot, const Claims& claims) {
  if (!snapshot.servers.contains(request.server())) return false;
  const identity::Caller caller{.user = request.user(), .client = request.client()};
  const View view(snapshot, caller, {});

  // A request does not say which kind its subject is of, and a tool and a prompt may have one name.
  std::vector<Route> routes;
  for (const Kind kind : {Kind::tool, Kind::prompt}) {
    if (const auto route = view.find(kind, request.tool())) routes.push_back(*route);
  }
  const auto resource = request.tool().contains(':') ? claims.locate(view, request.tool()) : Claims::Location();
  if (resource.server != nullptr) routes.push_back({resource.server});

  return routes.empty() || std::ranges::any_of(routes, [&](const Route& route) {
           if (route.server->name() != request.server()) return true;
           policy::Attempt attempt = view.attempt(route, resource.uri);
           if (!request.shortened() && !json::check(request.arguments())) attempt.arguments = request.arguments();

           const policy::Decision decision = View::decide(*route.server, attempt);
           return decision.effect == policy::Decision::ask || decision.conditional;
         });
}

}  // namespace mcphub::gateway
