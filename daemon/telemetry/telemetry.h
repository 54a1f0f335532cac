#pragma once

#include "daemon/gateway/gateway.h"
#include "daemon/telemetry/activity.h"
#include "daemon/telemetry/metrics.h"
#include "daemon/telemetry/span_exporter.h"

namespace mcphub::telemetry {

/// Hears of each round of a call, and tells the metrics, the console's plots and the collector. It must outlive the
/// calls. Event-loop thread only.
class Telemetry {
 public:
  Telemetry(gateway::Gateway& gateway, gateway::Snapshots& snapshots, const identity::Vault& vault);

  Metrics metrics;
  Activity activity{unix_millis()};
  SpanExporter spans;

 private:
  void add(const gateway::Call& call, const gateway::Verdict& verdict);

  const gateway::Snapshots& snapshots_;
  Subscription on_change_;
};

}  // namespace mcphub::telemetry
