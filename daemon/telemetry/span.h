#pragma once

#include "daemon/gateway/call.h"

namespace mcphub::telemetry {

/// The span of a round that has one and ends now, in OTLP's JSON. It holds neither arguments nor results.
std::string write_span(const gateway::Call& call, const gateway::Verdict& verdict);

/// An `ExportTraceServiceRequest`.
std::string write_span_batch(const std::vector<std::string>& spans);

}  // namespace mcphub::telemetry
