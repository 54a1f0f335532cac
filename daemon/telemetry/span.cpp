#include "daemon/telemetry/span.h"

#include <fmt/format.h>
#include "mcphub/version.h"

namespace mcphub::telemetry {
namespace {

class Attributes {
 public:
  /// Leaves out an empty one.
  void add(std::string_view key, std::string_view text) {
    if (!text.empty()) put(key, {{"stringValue", json::quote(text)}});
  }
  void add(std::string_view key, double number) { put(key, {{"doubleValue", fmt::format("{:.3f}", number)}}); }
  std::string text() const { return json::array(all_); }

 private:
  void put(std::string_view key, const json::Object& value) {
    all_.push_back(json::Object{{"key", json::quote(key)}, {"value", value.text()}}.text());
  }

  std::vector<std::string> all_;
};

std::string in_nanoseconds(std::chrono::system_clock::time_point time) {
  return fmt::format(R"("{}")", std::chrono::nanoseconds(time.time_since_epoch()).count());
}

/// Empty unless the call failed.
std::string error_type(const gateway::Verdict& verdict) {
  if (verdict.outcome == gateway::Outcome::unknown) return "outcome_unknown";
  if (verdict.outcome != gateway::Outcome::error) return {};
  return verdict.reply.kind == mcp::Reply::failed ? std::to_string(verdict.reply.error_code()) : "tool_error";
}

}  // namespace

std::string write_span(const gateway::Call& call, const gateway::Verdict& verdict) {
  const gateway::Round& round = call.round;
  const audit::Record& record = call.course.record;
  const std::string& method = call.request.method;
  // Only the name of something that there is, for a collector groups spans by it.
  const std::string subject = record.name().empty() ? "" : record.tool();
  const std::string error = error_type(verdict);

  Attributes attributes;
  attributes.add("mcp.method.name", method);
  attributes.add(record.risk().empty() ? "gen_ai.prompt.name" : "gen_ai.tool.name", subject);
  attributes.add("user.name", call.caller.user);
  attributes.add("mcphub.client", call.caller.client);
  attributes.add("mcphub.server", record.server());
  attributes.add("mcphub.call", call.course.id);
  attributes.add("mcphub.decision", record.decision());
  attributes.add("mcphub.outcome", name_of(verdict.reply.kind == mcp::Reply::input_required ? gateway::Outcome::pending
                                                                                            : verdict.outcome));
  if (round.at_server)
    attributes.add("mcphub.server_duration_ms", std::chrono::duration<double, std::milli>(*round.at_server).count());
  attributes.add("error.type", error);

  constexpr std::string_view kind_server = "2";
  constexpr std::string_view status_error = R"({"code":2})";
  const auto end = std::chrono::system_clock::now();
  return json::Object{
      {"traceId", json::quote(round.span->trace_id)},
      {"spanId", json::quote(round.span->span_id)},
      {"parentSpanId", round.parent_span.empty() ? "" : json::quote(round.parent_span)},
      {"traceState", round.span->state.empty() ? "" : json::quote(round.span->state)},
      {"name", json::quote(subject.empty() || !call.is_a_use() ? method : fmt::format("{} {}", method, subject))},
      {"kind", kind_server},
      {"startTimeUnixNano", in_nanoseconds(end - (Clock::now() - round.began))},
      {"endTimeUnixNano", in_nanoseconds(end)},
      {"attributes", attributes.text()},
      {"status", error.empty() ? "" : status_error}}
      .text();
}

std::string write_span_batch(const std::vector<std::string>& spans) {
  Attributes resource;
  resource.add("service.name", "mcphub");
  resource.add("service.version", version);
  return fmt::format(
      R"({{"resourceSpans":[{{"resource":{{"attributes":{}}},"scopeSpans":[{{"scope":{{"name":"mcphub"}},"spans":{}}}]}}]}})",
      resource.text(), json::array(spans));
}

}  // namespace mcphub::telemetry
