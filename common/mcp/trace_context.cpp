#include "common/mcp/trace_context.h"

#include <fmt/format.h>
#include <algorithm>

namespace mcphub::mcp {
namespace {

constexpr size_t parent_size = 55;
constexpr size_t most_state = 4096;

bool is_lower_hex(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool is_trace_identifier(std::string_view text) {
  return is_lower_hex(text) && text.find_first_not_of('0') != std::string_view::npos;
}

}  // namespace

std::optional<TraceContext> TraceContext::parse(std::string_view parent, std::string_view state) {
  if (parent.size() < parent_size || parent[2] != '-' || parent[35] != '-' || parent[52] != '-') return std::nullopt;
  const std::string_view version = parent.substr(0, 2);
  const std::string_view trace_id = parent.substr(3, 32);
  const std::string_view span_id = parent.substr(36, 16);
  const std::string flags(parent.substr(53, 2));
  // A later version may have more fields.
  const bool ends_well = parent.size() == parent_size || (version != "00" && parent[parent_size] == '-');
  if (!ends_well || !is_lower_hex(version) || version == "ff" || !is_trace_identifier(trace_id) ||
      !is_trace_identifier(span_id) || !is_lower_hex(flags))
    return std::nullopt;
  const bool keeps_state = state.size() <= most_state &&
                           std::ranges::all_of(state, [](char c) { return c == '\t' || (c >= ' ' && c <= '~'); });
  return TraceContext{std::string(trace_id), std::string(span_id),
                      static_cast<unsigned>(std::stoul(flags, nullptr, 16)), std::string(keeps_state ? state : "")};
}

std::optional<TraceContext> TraceContext::of(const json::Object& meta) {
  return meta.has(parent_key) ? parse(meta.string(parent_key), meta.string(state_key)) : std::nullopt;
}

std::string TraceContext::parent() const {
  return fmt::format("00-{}-{}-{:02x}", trace_id, span_id, flags);
}

void TraceContext::put_into(json::Object& meta) const {
  meta.set(parent_key, json::quote(parent()));
  meta.set(state_key, state.empty() ? "" : json::quote(state));
}

}  // namespace mcphub::mcp
