#pragma once

#include "daemon/admin/method.h"
#include "daemon/cluster/node.h"
#include "mcphub/v1/audit.pb.h"

/// How methods reach what is on a cluster's other nodes.
namespace mcphub::admin {

/// Lets the other nodes call this one's methods.
void serve_other_nodes(Hub& hub);

/// What is wrong with this hub as a node, in words.
std::vector<std::string> node_warnings(const Hub& hub);

/// Whether the method has other nodes to think of.
inline bool spans_nodes(const Context& context) {
  return context.hub.node != nullptr && !context.is_forwarded;
}

/// Calls a method on that node, as the same caller.
std::unique_ptr<cluster::Channel::Stream> call_on(const Context& context, const std::string& node,
                                                  const google::protobuf::Message& request);

/// Passes on what the stream still gives. `response` is of its type.
Task<Result<>> pass_on(Context& context, cluster::Channel::Stream& stream, google::protobuf::Message& response);

/// Fills `context.elsewhere` for one server, or with an empty name all. Does nothing on a single hub.
Task<> survey_others(Context& context, std::string server);

/// The node of the caller's instance. Empty if that is this one, or none is known.
std::string other_home(const Context& context, const supervisor::ServerSpec& spec);

/// `ReadAudit` over all nodes.
Task<Result<>> merge_audit(Context& context, const v1::ReadAuditRequest& request, size_t limit);

}  // namespace mcphub::admin
