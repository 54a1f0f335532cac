#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mcphub::mcp {

/// The hash chain of the audit log's lines, which the hub writes and both programs check.

/// The method of the record that ends an export.
inline constexpr std::string_view export_method = "audit.export";

struct ChainHead {
  uint64_t seq = 0;
  std::string hash = std::string(64, '0');

  /// Makes the next line of the chain from a JSON object that has members, and moves on to it. What could steer a
  /// terminal is escaped in it.
  std::string extend(std::string_view object);
};

/// Checks lines one at a time, and stops at the first fault.
class ChainCheck {
 public:
  void add(std::string_view line);

  /// Checks that nothing is missing at the start, and that the end is `expected`, or without one that of an export.
  void finish(const std::optional<ChainHead>& expected);

  /// Fills a `VerifyAuditResponse`.
  template <class Response>
  void report(Response& response) const {
    response.set_intact(fault_.empty());
    response.set_records(count_);
    response.set_first(first_);
    response.set_last(head_.seq);
    response.set_head(head_.hash);
    response.set_fault(fault_);
  }

 private:
  ChainHead head_;
  uint64_t count_ = 0;
  uint64_t first_ = 0;
  uint64_t pruned_through_ = 0;
  bool ends_export_ = false;
  std::string fault_;
};

}  // namespace mcphub::mcp
