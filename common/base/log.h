#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <variant>

#include "common/base/files.h"
#include "common/base/result.h"

/// The hub's own log: one JSON object a line, with `time`, `level`, `event` and the given fields.
/// Any thread may write. Nothing is written before `open`.
namespace mcphub::log {

struct Field {
  std::string_view key;
  std::variant<std::string_view, int64_t> value;
};
using Fields = std::initializer_list<Field>;

/// Logs to `file`, which is rotated at 8 MB with two older ones kept, and if asked to stderr too.
Result<> open(const fs::path& file, bool also_stderr);

/// One of `debug`, `info`, `warn` and `error`.
void set_level(std::string_view level);

void debug(std::string_view event, Fields fields = {});
void info(std::string_view event, Fields fields = {});
void warn(std::string_view event, Fields fields = {});
void error(std::string_view event, Fields fields = {});

}  // namespace mcphub::log
