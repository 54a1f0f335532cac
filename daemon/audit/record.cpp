#include "daemon/audit/record.h"

#include <fmt/format.h>
#include <cstring>
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"

namespace mcphub::audit {

using Field = google::protobuf::FieldDescriptor;

std::string write_record(const Record& record) {
  const auto& values = *Record::GetReflection();
  std::vector<const Field*> fields;
  values.ListFields(record, &fields);
  std::string text;
  for (const Field* field : fields) {
    if (field->name() == "seq" || field->name() == "previous" || field->name() == "hash") continue;
    text.append(text.empty() ? "{\"" : ",\"").append(field->json_name()).append("\":");
    switch (field->cpp_type()) {
      case Field::CPPTYPE_BOOL: text += "true"; break;
      case Field::CPPTYPE_UINT32: text += std::to_string(values.GetUInt32(record, field)); break;
      case Field::CPPTYPE_UINT64: text += std::to_string(values.GetUInt64(record, field)); break;
      default: text += json::quote(values.GetString(record, field));
    }
  }
  return text += '}';
}

Record read_record(std::string_view line) {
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
