#include "common/base/report.h"

#include <fmt/format.h>

#include "common/base/text.h"

namespace mcphub {

std::string hanging(std::string_view text, size_t indent) {
  std::string out;
  for (char c : printable(text)) (out += c).append(c == '\n' ? indent : 0, ' ');
  return out;
}

std::string report(const Error& error, bool colour) {
  std::string text = fmt::format("{} {}\n", colour ? "\033[1;31merror:\033[0m" : "error:", hanging(error.message, 7));
  if (!error.cause.empty()) text += fmt::format("  cause: {}\n", hanging(error.cause, 9));
  if (!error.hint.empty()) text += fmt::format("  hint: {}\n", hanging(error.hint, 8));
  return text;
}

std::string pack_error(const Error& error) {
  return static_cast<char>(error.code) + error.message + '\0' + error.cause + '\0' + error.hint + '\0';
}

std::optional<Error> unpack_error(std::string_view bytes) {
  if (bytes.empty()) return std::nullopt;
  Error error{static_cast<ErrorCode>(bytes[0])};
  bytes.remove_prefix(1);
  for (std::string* part : {&error.message, &error.cause, &error.hint}) {
    const size_t end = bytes.find('\0');
    if (end == std::string_view::npos) return std::nullopt;
    *part = bytes.substr(0, end);
    bytes.remove_prefix(end + 1);
  }
  return error;
}

}  // namespace mcphub
