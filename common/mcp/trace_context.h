#pragma once

#include <optional>
#include <string>
#include "common/mcp/json_text.h"

namespace mcphub::mcp {

/// W3C trace context. Its two parts have the same names in `_meta` as among HTTP's headers.
struct TraceContext {
  static constexpr std::string_view parent_key = "traceparent";
  static constexpr std::string_view state_key = "tracestate";

  /// Nothing unless `parent` is valid. A `state` that is not fit for a header is left out.
  static std::optional<TraceContext> parse(std::string_view parent, std::string_view state);
  static std::optional<TraceContext> of(const json::Object& meta);

  bool is_sampled() const { return (flags & 1U) != 0; }
  std::string parent() const;
  void put_into(json::Object& meta) const;

  std::string trace_id;  ///< In hex, as the next one.
  std::string span_id;
  unsigned flags = 1;
  std::string state;
};

}  // namespace mcphub::mcp
