#include "daemon/admin/arguments.h"

#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"

namespace mcphub::admin {

Result<std::string_view> checked_arguments(std::string_view given, const store::HubSettings& settings) {
  const std::string_view arguments = trim(given).empty() ? "{}" : trim(given);
  constexpr size_t envelope_depth = 2;
  if (arguments.size() > settings.max_message) {
    return fail(ErrorCode::invalid,
                "the arguments are over the limit of " + format_size(settings.max_message) + " (max-message)");
  }
  if (auto flaw = json::check(arguments, {settings.max_depth - envelope_depth, true})) {
    return fail(ErrorCode::invalid, "the arguments are not valid JSON", flaw->message,
                R"(write an object in single quotes: '{"key":"value"}')");
  }
  if (!json::is_object(arguments)) return fail(ErrorCode::invalid, "the arguments are not a JSON object");
  return arguments;
}

Result<std::string> time_ago(std::string_view duration) {
  if (duration.empty()) return "";
  const auto age = parse_duration(duration);
  if (!age) return fail(age.error());
  return format_time(std::max<int64_t>(unix_millis() - age->count(), 0));
}

}  // namespace mcphub::admin
