#include "daemon/telemetry/telemetry.h"

#include "daemon/telemetry/span.h"

namespace mcphub::telemetry {

Telemetry::Telemetry(gateway::Gateway& gateway, gateway::Snapshots& snapshots, const identity::Vault& vault)
    : spans(snapshots, vault),
      snapshots_(snapshots),
      on_change_(snapshots.on_change([this](const gateway::Snapshot& snapshot) {
        auto is_gone = [&](const std::string& server) { return !snapshot.servers.contains(server); };
        metrics.forget_servers(is_gone);
        activity.forget_servers(is_gone);
        activity.forget_users([&](const std::string& user) { return !snapshot.accounts.users.contains(user); });
      })) {
  gateway.on_round = [this](const gateway::Call& call, const gateway::Verdict& verdict) { add(call, verdict); };
}

void Telemetry::add(const gateway::Call& call, const gateway::Verdict& verdict) {
  using enum gateway::Outcome;
  const gateway::Round& round = call.round;
  // A call may outlast its server.
  const std::string server =
      snapshots_.current()->servers.contains(call.course.record.server()) ? call.course.record.server() : "";
  metrics.add(server, call, verdict);
  if (round.span) spans.add(write_span(call, verdict));
  if (!call.is_a_use() || verdict.reply.kind == mcp::Reply::input_required) return;

  const std::chrono::duration<double, std::milli> latency =
      Clock::now() - round.began - round.for_approval.value_or(0s);
  const auto end = verdict.outcome == refused                               ? Activity::End::refused
                   : verdict.outcome == error || verdict.outcome == unknown ? Activity::End::error
                                                                            : Activity::End::done;
  activity.add(unix_millis(), server, call.caller.user, end,
               round.at_server ? std::optional(latency.count()) : std::nullopt);
}

}  // namespace mcphub::telemetry
