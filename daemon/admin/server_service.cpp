#include <fmt/format.h>

#include "common/base/text.h"
#include "daemon/admin/other_nodes.h"
#include "daemon/admin/server_status.h"
#include "daemon/policy/rule_store.h"
#include "daemon/store/servers.h"

namespace mcphub::admin {
namespace {

/// The server is gone by now. Data that is kept is the same server's again if it is installed again.
Task<Result<bool>> purge_elsewhere(Context& context, const v1::RemoveServerRequest& request) {
  cluster::Membership& membership = context.hub.node->parts().membership;
  bool had_data = false;
  Result<> done;
  for (const auto& [node, member] : std::map(membership.members())) {
    if (node == membership.id()) continue;
    v1::RemoveServerResponse response;
    const auto answered = co_await call_on(context, node, request)->next(response, context.stop);
    had_data = had_data || answered;
    if (!answered && answered.error().error.code != ErrorCode::not_found) done = fail(answered.error().error);
  }
  if (!done)
    co_return fail(ErrorCode::failed, fmt::format("'{}' is removed, but some of its data is left", request.name()),
                   done.error().text(), "run the command again once that node is back");
  co_return had_data;
}

Task<Result<>> remove_server(Context& context, const v1::RemoveServerRequest& request,
                             v1::RemoveServerResponse& response) {
  if (cluster::Node* node = context.is_forwarded ? context.hub.node : nullptr) {
    co_await node->parts().catch_up();
    co_await node->packages().settled();
    if (context.hub.supervisor.find(request.name()))
      co_return fail(ErrorCode::unavailable, fmt::format("the node '{}' has not heard of the removal", node->name()));
  }
  const auto kept = co_await context.hub.installer.remove(request.name(), request.purge());
  if (!kept && kept.error().code != ErrorCode::not_found) co_return fail(kept.error());
  response.set_kept_data(valid_utf8(kept.value_or("")));
  auto forgotten = kept ? co_await policy::forget_consents(context.hub.store, {}, request.name()) : fail(kept.error());
  co_await context.hub.snapshots.settled();
  if (!request.purge() || !spans_nodes(context)) co_return forgotten;
  const auto purged = co_await purge_elsewhere(context, request);
  if (!purged) co_return fail(purged.error());
  co_return *purged && !kept ? Result<>() : forgotten;
}

Task<Result<std::shared_ptr<supervisor::ServerRunner>>> set_stopped(Hub& hub, std::string name, bool stopped) {
  if (auto runner = hub.supervisor.find(name); !runner || runner->spec().record.stopped() != stopped) {
    auto stored = co_await store::update_server(hub.store, name, [&](store::v1::Server& server) {
      server.set_stopped(stopped);
      return Result<>();
    });
    if (!stored) co_return fail(stored.error());
    co_await hub.snapshots.settled();
  }
  if (auto runner = hub.supervisor.find(name)) co_return runner;
  co_return fail(store::no_such_server(name));
}

Task<Result<>> bring_up(Context& context, std::string name, bool restart, v1::ServerStatus& status) {
  auto runner = co_await set_stopped(context.hub, name, false);
  if (!runner) co_return fail(runner.error());
  const supervisor::State least = restart ? supervisor::State::ready : supervisor::State::restarting;
  (*runner)->restart(least);
  if (context.hub.node != nullptr) co_await context.hub.node->instances().restart_elsewhere(name, least);
  auto listed = co_await (*runner)->start_and_list(context.caller.user, context.stop);
  if (!listed) co_return fail(listed.error().within(fmt::format("could not start '{}'", name)));
  co_await context.hub.snapshots.settled();
  co_await survey_others(context, name);
  co_return describe_server(context, name, status);
}

Task<Result<>> start_server(Context& context, const v1::StartServerRequest& request,
                            v1::StartServerResponse& response) {
  return bring_up(context, request.name(), false, *response.mutable_server());
}

Task<Result<>> restart_server(Context& context, const v1::RestartServerRequest& request,
                              v1::RestartServerResponse& response) {
  return bring_up(context, request.name(), true, *response.mutable_server());
}

Task<Result<>> stop_server(Context& context, const v1::StopServerRequest& request, v1::StopServerResponse& response) {
  auto runner = co_await set_stopped(context.hub, request.name(), true);
  if (!runner) co_return fail(runner.error());
  co_await (*runner)->wait_while_stopping();
  co_return describe_server(context, request.name(), *response.mutable_server());
}

Task<Result<>> read_logs(Context& context, const v1::ReadLogsRequest& request) {
  auto runner = context.hub.supervisor.find(request.name());
  if (!runner) co_return fail(store::no_such_server(request.name()));
  if (const std::string node = other_home(context, runner->spec()); !node.empty()) {
    v1::ReadLogsResponse response;
    co_return co_await pass_on(context, *call_on(context, node, request), response);
  }
  supervisor::ServerLog& log = runner->log();
  const uint64_t end = request.follow() ? UINT64_MAX : log.end();
  uint64_t next = request.has_lines() ? log.end() - std::min<uint64_t>(log.end(), request.lines()) : 0;
  while (!context.stop.stop_requested() && (next = std::max(next, log.first())) < end) {
    if (next == log.end()) {
      if (runner->is_shut_down()) break;
      co_await log.grown.wait(never, context.stop);
      continue;
    }
    const auto& line = log.at(next++);
    v1::ReadLogsResponse response;
    response.set_time(format_time(line.time_ms));
    response.set_stream(line.stream);
    response.set_text(valid_utf8(line.text));
    context.responses.write(response);
    co_await context.responses.flushed();
  }
  co_return Result<>();
}

}  // namespace

void add_server_service(Methods& methods) {
  methods.add(remove_server);
  methods.add(start_server);
  methods.add(stop_server);
  methods.add(restart_server);
  methods.add(read_logs);
}

}  // namespace mcphub::admin
