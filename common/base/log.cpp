#include "common/base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/rotating_file_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <nlohmann/json.hpp>

#include "common/base/clock.h"
#include "common/base/key_formats.h"

namespace mcphub::log {
namespace {

spdlog::logger& logger() {
  static spdlog::logger instance("mcphub");
  return instance;
}

void write(spdlog::level::level_enum level, std::string_view level_name, std::string_view event, Fields fields) {
  if (!logger().should_log(level)) return;
  nlohmann::ordered_json line{{"time", format_time(unix_millis())}, {"level", level_name}, {"event", event}};
  for (const Field& field : fields) {
    std::visit([&](auto value) { line[std::string(field.key)] = value; }, field.value);
  }
  for (auto& value : line) {
    if (value.is_string()) value = mask_keys(value.get<std::string>());
  }
  logger().log(level, line.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace));
}

}  // namespace

Result<> open(const fs::path& file, bool also_stderr) {
  try {
    logger().sinks().push_back(std::make_shared<spdlog::sinks::rotating_file_sink_mt>(file.string(), 8U << 20U, 2));
  } catch (const spdlog::spdlog_ex& problem) {
    return fail(ErrorCode::failed, "could not open the log", problem.what());
  }
  if (also_stderr) logger().sinks().push_back(std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger().set_pattern("%v");
  logger().flush_on(spdlog::level::debug);
  return {};
}

void set_level(std::string_view level) {
  logger().set_level(spdlog::level::from_str(std::string(level)));
}

void debug(std::string_view event, Fields fields) {
  write(spdlog::level::debug, "debug", event, fields);
}

void info(std::string_view event, Fields fields) {
  write(spdlog::level::info, "info", event, fields);
}

void warn(std::string_view event, Fields fields) {
  write(spdlog::level::warn, "warn", event, fields);
}

void error(std::string_view event, Fields fields) {
  write(spdlog::level::err, "error", event, fields);
}

}  // namespace mcphub::log
