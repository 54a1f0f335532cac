#include <fmt/format.h>
#include <array>
#include "common/base/text.h"
#include "daemon/admin/method.h"
#include "mcphub/v1/approvals.pb.h"

namespace mcphub::admin {
namespace {

using policy::QueuedCall;

bool may_approve(const Context& context, const QueuedCall& call) {
  return policy::may_approve(context.hub.snapshots.current()->accounts, context.caller.user, call.user(),
                             policy::approvers_of(call));
}

bool may_see(const Context& context, const QueuedCall& call) {
  return context.caller.admin || call.user() == context.caller.user || may_approve(context, call);
}

void describe_approval(const Context& context, const QueuedCall& call, v1::Approval& into) {
  into.set_id(call.id());
  into.set_tool(call.tool());
  into.set_user(call.user());
  into.set_client(call.client());
  into.set_arguments(call.arguments());
  into.set_shortened(call.shortened());
  into.set_risk(call.risk());
  into.set_rule(call.rule());
  for (const auto& groups : call.approvers()) into.mutable_approvers()->MergeFrom(groups.any());
  into.set_state(to_lower(QueuedCall::State_Name(call.state())));
  into.set_created(format_time(call.created_ms()));
  into.set_expires(format_time(call.expires_ms()));
  into.set_may_approve(may_approve(context, call));
}

Task<Result<>> list_approvals(Context& context, const v1::ListApprovalsRequest& request) {
  policy::Approvals& queue = context.hub.gateway.approvals();
  const Subscription watching = request.follow() ? queue.watch(context.caller.user) : nullptr;
  std::optional<std::string> shown;
  while (!context.stop.stop_requested()) {
    if (auto admitted = context.refresh_caller(); !admitted) co_return admitted;
    const uint64_t version = queue.version();
    const auto pending = co_await context.hub.gateway.waiting_calls();
    if (!pending) co_return fail(pending.error());
    v1::ListApprovalsResponse response;
    for (const QueuedCall& call : *pending) {
      if (may_see(context, call)) describe_approval(context, call, *response.add_approvals());
    }
    if (std::exchange(shown, response.SerializeAsString()) != response.SerializeAsString())
      context.responses.write(response);
    if (!request.follow()) break;
    co_await context.responses.flushed();
    // Requests expire, rules change, and people change groups, without a word from the queue.
    if (version == queue.version()) co_await queue.changed.wait(Clock::now() + 2s, context.stop);
  }
  co_return Result<>();
}

Task<Result<>> answer(Context& context, std::string id, QueuedCall::State state, std::string reason,
                      v1::Approval& into) {
  auto decide = [&](QueuedCall& call) -> Result<> {
    if (!may_see(context, call)) return fail(ErrorCode::denied, "this call is another user's, and not yours to answer");
    if (call.state() != QueuedCall::PENDING && (call.state() == QueuedCall::REJECTED || state == QueuedCall::APPROVED))
      return fail(ErrorCode::failed, fmt::format("{} has {} this call already", call.decided_by(),
                                                 to_lower(QueuedCall::State_Name(call.state()))));
    if (state == QueuedCall::APPROVED && !may_approve(context, call)) {
      describe_approval(context, call, into);
      return fail(ErrorCode::denied,
                  call.user() == context.caller.user ? "nobody may approve their own call under this rule"
                                                     : "you may not approve this call",
                  fmt::format("it needs someone else in {}", fmt::join(into.approvers(), ", ")));
    }
    call.set_state(state);
    call.set_decided_by(context.caller.user);
    call.set_reason(excerpt(reason, 1000));
    return {};
  };
  const auto call = co_await context.hub.gateway.approvals().answer(
      std::move(id), context.hub.snapshots.current()->settings.approval_ttl, decide);
  if (!call) co_return fail(call.error());
  describe_approval(context, *call, into);
  context.note = fmt::format("{} by {}", call->tool(), call->user());
  co_return Result<>();
}

Task<Result<>> approve(Context& context, const v1::ApproveRequest& request, v1::ApproveResponse& response) {
  return answer(context, request.id(), QueuedCall::APPROVED, {}, *response.mutable_approval());
}

Task<Result<>> reject(Context& context, const v1::RejectRequest& request, v1::RejectResponse& response) {
  return answer(context, request.id(), QueuedCall::REJECTED, request.reason(), *response.mutable_approval());
}

}  // namespace

void add_approval_service(Methods& methods) {
  methods.add(list_approvals);
  methods.add(approve);
  methods.add(reject);
}

}  // namespace mcphub::admin
