#include "daemon/audit/record.h"

#include <fmt/format.h>
#include <cstring>
#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"

namespace mcphub::audit {

Entry::Entry(const Record& record)
    : call(record.call()),
      is_intent(record.intent()),
      continues(record.continues()),
      pruned_through(record.pruned_through()) {
  text.reserve(384 + record.arguments().size() + record.result().size());
  auto add = [&]<class Value>(std::string_view label, const Value& value) {
    if (value == Value()) return;
    text += label;
    if constexpr (std::is_same_v<Value, std::string>) {
      json::append_quoted(text, value);
    } else {
      text += fmt::to_string(value);
    }
  };
  text.append(R"({"time":")").append(format_time(unix_millis())) += '"';
  add(R"(,"kind":)", record.kind());
  add(R"(,"call":)", record.call());
  add(R"(,"intent":)", record.intent());
  add(R"(,"continues":)", record.continues());
  add(R"(,"user":)", record.user());
  add(R"(,"client":)", record.client());
  add(R"(,"method":)", record.method());
  add(R"(,"server":)", record.server());
  add(R"(,"name":)", record.name());
  add(R"(,"tool":)", record.tool());
  add(R"(,"uri":)", record.uri());
  add(R"(,"risk":)", record.risk());
  add(R"(,"arguments":)", record.arguments());
  add(R"(,"argumentsAltered":)", record.arguments_altered());
  add(R"(,"decision":)", record.decision());
  add(R"(,"rule":)", record.rule());
  add(R"(,"approver":)", record.approver());
  add(R"(,"outcome":)", record.outcome());
  add(R"(,"result":)", record.result());
  add(R"(,"durationMs":)", record.duration_ms());
  add(R"(,"prunedThrough":)", record.pruned_through());
  add(R"(,"consent":)", record.consent());
  add(R"(,"screened":)", record.screened());

  text += '}';
}

Record read_record(std::string_view line) {
  using Field = google::protobuf::FieldDescriptor;
  Record record;
  const auto& values = *Record::GetReflection();
  for (const auto& [key, value] : json::members(json::check(line) ? "" : line)) {
    const Field* field = Record::descriptor()->FindFieldByCamelcaseName(*json::as_string(key));
    if (field == nullptr) continue;
    switch (field->cpp_type()) {
      case Field::CPPTYPE_BOOL: values.SetBool(&record, field, value == "true"); break;
      case Field::CPPTYPE_UINT32: values.SetUInt32(&record, field, json::as_integer(value).value_or(0)); break;
      case Field::CPPTYPE_UINT64: values.SetUInt64(&record, field, json::as_integer(value).value_or(0)); break;
      default: values.SetString(&record, field, json::as_string(value).value_or(""));
    }
  }
  return record;
}

std::string peek(std::string_view line, std::string_view key) {
  // Within a string every quote is escaped, so this can only be a key.
  const std::string label = fmt::format(R"(,"{}":)", key);
  const auto* found = static_cast<const char*>(memmem(line.data(), line.size(), label.data(), label.size()));
  const size_t at = found == nullptr ? line.size() : found - line.data() + label.size();
  if (at == line.size()) return {};
  const std::string_view value = line.substr(at, json::value_end(line, at) - at);
  if (!json::is_string(value) || value.size() < 2) return std::string(value);
  if (!value.contains('\\')) return std::string(value.substr(1, value.size() - 2));
  return json::check(value) ? "" : json::as_string(value).value_or("");
}

}  // namespace mcphub::audit
