#include "daemon/gateway/call.h"

#include <array>

namespace mcphub::gateway {

std::string_view name_of(Outcome outcome) {
  constexpr std::array<std::string_view, 5> names{"ok", "error", "refused", "cancelled", "unknown"};
  return names.at(std::to_underlying(outcome));
}

Verdict protocol_error(int code, std::string_view message, std::string_view data) {
  return {Outcome::refused, mcp::Reply::error(code, message, data)};
}

Verdict ended_by_hub(const Call& call, Outcome outcome, std::string_view explanation) {
  const std::string details = json::Object{{mcp::meta::outcome, json::quote(name_of(outcome))}}.text();
  if (call.request.method != "tools/call")
    return {outcome, mcp::Reply::error(mcp::code::internal_error, explanation, details)};
  const std::string text = json::Object{{"type", R"("text")"}, {"text", json::quote(explanation)}}.text();
  return {outcome, {mcp::Reply::complete, {{"content", json::array({text})}, {"isError", "true"}, {"_meta", details}}}};
}

}  // namespace mcphub::gateway
