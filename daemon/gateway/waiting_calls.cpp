#include "daemon/gateway/waiting_calls.h"

#include <algorithm>
#include "common/mcp/json_check.h"
#include "common/mcp/uris.h"
#include "daemon/gateway/view.h"

namespace mcphub::gateway {

bool still_waits(const policy::QueuedCall& request, const Snapshot& snapshot) {
  const auto found = snapshot.servers.find(request.server());
  if (found == snapshot.servers.end()) return false;
  const Server& server = found->second.for_user(request.user());
  const std::string& subject = request.tool();
  // It may have been cut, at the start of a character.
  if (subject.size() + 4 > most_of_a_queued_subject) return true;
  const identity::Caller caller{.user = request.user(), .client = request.client()};
  const View view(snapshot, caller, {});

  // A request does not say what its subject is: a tool and a prompt may have one name, and a URI may be qualified.
  std::vector<policy::Attempt> attempts;
  for (const Kind kind : {Kind::tool, Kind::prompt}) {
    if (const auto route = view.find(kind, subject); route && route->server == &server)
      attempts.push_back(view.attempt(*route));
  }
  const auto qualified = mcp::unqualify(subject);
  if (qualified && qualified->server == server.name()) attempts.push_back(view.attempt({&server}, qualified->uri));
  if (subject.contains(':')) attempts.push_back(view.attempt({&server}, subject));

  return attempts.empty() || std::ranges::any_of(attempts, [&](policy::Attempt& attempt) {
           policy::Decision decision = View::decide(server, attempt);
           // The arguments may be long, and are read only where a rule depends on them.
           if (decision.conditional && !request.shortened() && !json::check(request.arguments())) {
             attempt.arguments = request.arguments();
             decision = View::decide(server, attempt);
           }
           return decision.effect == policy::Decision::ask || decision.conditional;
         });
}

}  // namespace mcphub::gateway
