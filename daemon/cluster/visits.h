#pragma once

#include "daemon/cluster/parts.h"

namespace mcphub::cluster {

/// Takes each request of a legacy session to the one node that serves it, where its open questions, its calls and its
/// stream are. Serving one on two nodes for a moment does no harm, so this needs no agreement. Event-loop thread only.
class Visits {
 public:
  explicit Visits(Parts& parts);

 private:
  Task<bool> forward(endpoint::Visit& visit, const std::string& body);
  Task<Outcome<>> relay(std::string node, const wire::Visit& request, http::Exchange& exchange);
  Task<Result<>> serve(const wire::Visit& sent, Responder& responder);

  Parts& parts_;
};

}  // namespace mcphub::cluster
