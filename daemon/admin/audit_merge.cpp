// Reads the audit logs of all nodes as one.

#include <fmt/format.h>
#include <algorithm>
#include <deque>

#include "daemon/admin/other_nodes.h"

namespace mcphub::admin {
namespace {

/// One node's records. A node that is slow is waited for; one that is silent is given up by its channel.
struct NodeLog {
  std::string name;
  std::unique_ptr<cluster::Channel::Stream> stream;
  audit::Record next;
  bool has_next = false;
  std::optional<Error> failure;

  /// With `follow`, the past ends at the mark.
  Task<> advance(std::stop_token stop) {
    const auto more = co_await stream->next(next, std::move(stop));
    if (!more) failure = more.error().error;
    has_next = more.value_or(false) && next.seq() != 0;
    next.set_node(name);
  }

  audit::Record notice() const {
    audit::Record record;
    record.set_time(format_time(unix_millis()));
    record.set_kind("hub");
    record.set_method("node.unanswered");
    record.set_outcome("unknown");
    record.set_result(valid_utf8(failure ? failure->message : fmt::format("the node '{}' has stopped", name)));
    record.set_node(name);
    return record;
  }
};

Task<> merge_past(Context& context, std::vector<NodeLog>& logs, size_t limit) {
  std::deque<audit::Record> newest;
  for (NodeLog& log : logs) co_await log.advance(context.stop);
  while (!context.stop.stop_requested()) {
    NodeLog& first = *std::ranges::min_element(logs, {}, [](const NodeLog& log) {
      return std::tuple<bool, std::string_view, std::string_view>(!log.has_next, log.next.time(), log.name);
    });
    if (!first.has_next) break;
    if (limit == SIZE_MAX) {
      context.responses.write(first.next);
      co_await context.responses.flushed();
    } else {
      newest.push_back(std::move(first.next));
      if (newest.size() > limit) newest.pop_front();
    }
    co_await first.advance(context.stop);
  }
  for (const audit::Record& record : newest) {
    context.responses.write(record);
    co_await context.responses.flushed();
  }
}

/// Goes on through the node's restarts, and says where there is a gap.
Task<> follow_log(Context& context, NodeLog& log, std::string node, v1::ReadAuditRequest request) {
  request.set_limit(1);
  for (bool is_told = log.failure.has_value(); !context.stop.stop_requested();) {
    if (!log.failure) is_told = false;
    while (!log.failure && (co_await log.advance(context.stop), log.has_next)) {
      context.responses.write(log.next);
      co_await context.responses.flushed();
    }
    if (!std::exchange(is_told, true) && !context.stop.stop_requested()) context.responses.write(log.notice());
    co_await sleep_for(1s, context.stop);
    if (!context.refresh_caller()) co_return;
    log = {log.name, call_on(context, node, request)};
    while (co_await log.advance(context.stop), log.has_next) {
    }
  }
}

}  // namespace

Task<Result<>> merge_audit(Context& context, const v1::ReadAuditRequest& request, size_t limit) {
  if (request.before() != 0)
    co_return fail(ErrorCode::invalid, "in a cluster each node numbers its own records", {}, "use before_place");
  v1::ReadAuditRequest each = request;
  each.set_mark_live(true);
  std::vector<std::string> nodes;
  std::vector<NodeLog> logs;
  for (const auto& [node, member] : context.hub.node->parts().membership.members()) {
    nodes.push_back(node);
    logs.push_back({member.record.name(), call_on(context, node, each)});
  }
  if (logs.empty()) co_return fail(ErrorCode::unavailable, "this node is no member of the cluster just now");
  co_await merge_past(context, logs, limit);
  for (const NodeLog& log : logs) {
    if (log.failure && !context.stop.stop_requested()) context.responses.write(log.notice());
  }
  if (!request.follow()) co_return Result<>();
  if (request.mark_live()) context.responses.write(audit::Record());
  std::vector<Task<>> followers;
  followers.reserve(logs.size());
  for (size_t index = 0; index < logs.size(); ++index)
    followers.push_back(follow_log(context, logs[index], nodes[index], each));
  co_await run_all(std::move(followers));
  co_return context.refresh_caller();
}

}  // namespace mcphub::admin
