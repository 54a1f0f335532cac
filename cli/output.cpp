#include "cli/output.h"

#include <fmt/format.h>
#include <google/protobuf/util/json_util.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <atomic>
#include "common/base/home.h"
#include "common/base/report.h"
#include "common/base/text.h"

namespace mcphub::cli {
namespace {

std::atomic<bool> transient_note_shown = false;

void put(std::FILE* stream, std::string_view text) {
  clear_transient_note();
  std::fwrite(text.begin(), 1, text.size(), stream);
  std::fflush(stream);
}

bool uses_colour(int fd) {
  return isatty(fd) != 0 && environment_variable("NO_COLOR").empty() && environment_variable("TERM") != "dumb";
}

size_t terminal_width() {
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 1000;
}

std::string_view colour_of(std::string_view state) {
  if (state == "ready") return "32";
  if (state == "starting" || state == "restarting") return "33";
  return state == "failed" || state == "unhealthy" ? "31" : "0";
}

}  // namespace

void clear_transient_note() {
  if (transient_note_shown.exchange(false)) std::fputs("\r\033[K", stderr);
}

void print(std::string_view text) {
  put(stdout, printable(text) + "\n");
}

void print_data(std::string_view text) {
  std::string out;
  for (size_t end = text.find("\r\n"); end != std::string_view::npos; end = text.find("\r\n")) {
    out += printable(text.substr(0, end)) + "\r\n";
    text.remove_prefix(end + 2);
  }
  out += printable(text);
  put(stdout, out.ends_with('\n') ? out : out + "\n");
}

void note(std::string_view text, bool transient) {
  if (!transient) return put(stderr, printable(text) + "\n");
  if (isatty(STDERR_FILENO) == 0 || environment_variable("TERM") == "dumb") return;
  put(stderr, excerpt(text, 70));
  transient_note_shown = true;
}

void warn(std::string_view text) {
  put(stderr,
      fmt::format("{} {}\n", uses_colour(STDERR_FILENO) ? "\033[1;33mwarning:\033[0m" : "warning:", hanging(text, 9)));
}

void warn_of(const google::protobuf::RepeatedPtrField<std::string>& warnings) {
  for (const std::string& warning : warnings) warn(warning);
}

void print_error(const Error& error) {
  put(stderr, report(error, uses_colour(STDERR_FILENO)));
}

void print_fact(std::string_view label, std::string_view value) {
  if (!value.empty()) print(fmt::format("{:<12}{}", label, value));
}

void print_json(const google::protobuf::Message& message) {
  google::protobuf::util::JsonPrintOptions options;
  options.always_print_primitive_fields = true;
  std::string text;
  // The escapes that `print` adds are JSON's own.
  if (google::protobuf::util::MessageToJsonString(message, &text, options).ok()) print(text);
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (size_t i = 0; i < widths.size(); ++i) widths[i] = std::max(widths[i], excerpt(row[i]).size());
  }
  const bool colour = uses_colour(STDOUT_FILENO);
  const size_t width = terminal_width();
  for (const auto& row : rows) {
    std::string line;
    size_t used = 0;
    for (size_t i = 0; i < widths.size(); ++i) {
      const bool last = i + 1 == widths.size();
      const std::string cell = last ? excerpt(row[i], std::max(width, used + 24) - used - 4)
                                    : fmt::format("{:{}}", excerpt(row[i]), widths[i] + 2);
      const std::string_view style = &row == rows.data() ? "1" : colour_of(rows[0][i] == "STATE" ? row[i] : "");
      line += colour ? fmt::format("\033[{}m{}\033[0m", style, cell) : cell;
      used += widths[i] + 2;
    }
    put(stdout, std::string(trim(line)) + "\n");
  }
}

std::string count_of(int count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace mcphub::cli
