#pragma once

#include "daemon/gateway/call.h"

namespace mcphub::telemetry {

/// What `/metrics` tells. No label's value comes from a caller or a server, so the number of series is bounded by the
/// number of servers. Event-loop thread only.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  /// `server` is empty unless it is installed.
  void add(const std::string& server, const gateway::Call& call, const gateway::Verdict& verdict);
  void forget_servers(const std::function<bool(const std::string&)>& is_gone);

  /// A figure that another part of the hub keeps. It is a counter if its name ends in `_total`, and else a gauge.
  struct Reading {
    const char* name;
    const char* help;
    double value;
  };
  struct ServerReading {
    std::string name;
    std::string_view state;
    uint64_t restarts;
  };
  /// In Prometheus's text format.
  std::string text(std::vector<Reading> readings, const std::vector<ServerReading>& servers) const;

 private:
  struct Series;
  std::unique_ptr<Series> series_;
};

}  // namespace mcphub::telemetry
