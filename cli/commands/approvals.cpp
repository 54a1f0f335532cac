#include <fmt/format.h>
#include <set>
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "mcphub/v1/approvals.pb.h"

namespace mcphub::cli {
namespace {

/// The arguments are shown whole, and on one line so that none of their text can pass for another request.
void show_approval(const v1::Approval& approval) {
  print(fmt::format("{}  {} ({})  by {} through {}, at {}", approval.id(), excerpt(approval.tool(), SIZE_MAX),
                    approval.risk(), approval.user(), approval.client(), approval.created()));
  print("  " + excerpt(approval.arguments(), SIZE_MAX));
  if (approval.shortened()) print("  The arguments are too long to show whole.");
  if (!approval.may_approve())
    print(fmt::format("  It needs someone else in {}.", fmt::join(approval.approvers(), ", ")));
}

Result<> list_approvals(const Invocation& invocation) {
  v1::ListApprovalsRequest request;
  request.set_follow(invocation.has("--follow"));
  std::set<std::string> shown;
  bool is_first = true;
  return invocation.ask<v1::ListApprovalsResponse>(request, [&](const auto& response) {
    if (std::exchange(is_first, false) && (request.follow() || response.approvals().empty()))
      note(request.follow() ? "Watching. Answer with mcphub approve ID or mcphub reject ID"
                            : "No call waits for approval");
    const auto before = std::exchange(shown, {});
    for (const v1::Approval& approval : response.approvals()) {
      shown.insert(approval.id());
      if (!before.contains(approval.id())) show_approval(approval);
    }
  });
}

Result<> approve(const Invocation& invocation) {
  v1::ApproveRequest request;
  request.set_id(invocation.get("ID"));
  return invocation.ask<v1::ApproveResponse>(request, [](const auto& response) {
    const v1::Approval& approval = response.approval();
    print(fmt::format("Approved {} by {}, once and until {}:\n  {}", excerpt(approval.tool()), approval.user(),
                      approval.expires(), excerpt(approval.arguments(), 2000)));
  });
}

Result<> reject(const Invocation& invocation) {
  v1::RejectRequest request;
  request.set_id(invocation.get("ID"));
  request.set_reason(invocation.get("--reason"));
  return invocation.ask<v1::RejectResponse>(request, [](const auto& response) {
    print(fmt::format("Rejected {} by {}", excerpt(response.approval().tool()), response.approval().user()));
  });
}

}  // namespace

std::vector<Command> approval_commands() {
  const Parameter id{"ID", "As mcphub approvals shows it", "", Parameter::required};
  return {{"approvals",
           "Lists the calls that wait for a person",
           "mcphub approvals -f",
           {{"-f,--follow", "Goes on as calls come, and they wait for your answer"}},
           list_approvals},
          {"approve", "Lets a waiting call run once", "mcphub approve 9d41f07c2a", {id}, approve},
          {"reject",
           "Refuses a waiting call",
           "mcphub reject 9d41f07c2a --reason 'talk to them first'",
           {id, {"--reason", "What the agent is told", "TEXT"}},
           reject}};
}

}  // namespace mcphub::cli
