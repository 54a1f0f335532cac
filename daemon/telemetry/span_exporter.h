#pragma once

#include <deque>
#include "common/net/transfer.h"
#include "daemon/gateway/snapshot.h"

namespace mcphub::telemetry {

/// Sends spans to `otlp-endpoint` in batches. It never holds up a call: what the collector does not take in time is
/// dropped, and counted. Event-loop thread only.
class SpanExporter {
 public:
  SpanExporter(const gateway::Snapshots& snapshots, const identity::Vault& vault)
      : snapshots_(snapshots), vault_(vault) {}

  void add(std::string span);

  /// Tries for a moment to send what is left.
  Task<> stop();

  size_t queued() const { return queue_.size(); }
  uint64_t dropped() const { return dropped_; }

 private:
  Task<> keep_sending();
  Task<Result<>> send(std::vector<std::string> spans);
  Result<net::Request> request_for(std::shared_ptr<const std::string> body) const;

  const gateway::Snapshots& snapshots_;
  const identity::Vault& vault_;
  std::deque<std::string> queue_;
  uint64_t dropped_ = 0;
  bool is_sending_ = false;
  bool is_failing_ = false;
  std::stop_source hurry_;
  std::stop_source give_up_;
  Signal changed_;
};

}  // namespace mcphub::telemetry
