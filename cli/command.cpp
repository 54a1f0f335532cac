#include "cli/command.h"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include <termios.h>
#include <csignal>
#include "cli/hub_starter.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/mcp/json_check.h"

namespace mcphub::cli {

namespace {

termios echoing{};

std::string read_hidden_line(const std::string& label) {
  tcgetattr(STDIN_FILENO, &echoing);
  const auto before = std::signal(SIGINT, [](int) {
    tcsetattr(STDIN_FILENO, TCSANOW, &echoing);
    _exit(128 + SIGINT);
  });
  termios silent = echoing;
  silent.c_lflag &= ~static_cast<tcflag_t>(ECHO);
  tcsetattr(STDIN_FILENO, TCSANOW, &silent);
  std::cerr << printable(label);
  std::string line;
  std::getline(std::cin, line);
  tcsetattr(STDIN_FILENO, TCSANOW, &echoing);
  std::signal(SIGINT, before);
  std::cerr << '\n';
  return line;
}

}  // namespace

const std::vector<std::string>& Invocation::all(std::string_view name) const {
  static const std::vector<std::string> none;
  auto found = values.find(name);
  return found == values.end() ? none : found->second;
}

Result<> Invocation::exchange(const google::protobuf::Message& request, google::protobuf::Message& response,
                              const std::function<void()>& show) const {
  return ask_quietly(request, response, [&] { has("--json") ? print_json(response) : show(); });
}

Result<> Invocation::ask_quietly(const google::protobuf::Message& request, google::protobuf::Message& response,
                                 const std::function<void()>& on_response) const {
  if (auto running = ensure_hub(client); !running) return fail(running.error());
  return client.stream(request, response, on_response);
}

bool Invocation::is_interactive() const {
  return isatty(STDIN_FILENO) != 0 && isatty(STDERR_FILENO) != 0;
}

Result<std::string> Invocation::prompt(const std::string& label, bool hidden) const {
  clear_transient_note();
  std::string answer;
  if (hidden) {
    answer = read_hidden_line(label);
  } else {
    std::cerr << printable(label);
    if (!std::getline(std::cin, answer)) std::cerr << '\n';
  }
  if (trim(answer).empty()) return fail(ErrorCode::cancelled, "nothing was changed");
  if (!json::is_utf8(answer)) return fail(ErrorCode::failed, "the answer is not UTF-8");
  return std::string(trim(answer));
}

Result<> Invocation::confirm(const std::string& question) const {
  if (has("--yes")) return {};
  if (!is_interactive())
    return fail(ErrorCode::failed, "this needs a confirmation, and there is no terminal to ask on", question,
                "add --yes");
  const std::string answer = to_lower(prompt(question + " [y/N] ", false).value_or(""));
  if (answer == "y" || answer == "yes") return {};
  return fail(ErrorCode::cancelled, "nothing was changed");
}

Result<std::map<std::string, std::string>> Invocation::pairs(std::string_view name) const {
  std::map<std::string, std::string> found;
  for (const std::string& text : all(name)) {
    const size_t equals = text.find('=');
    if (equals == 0 || equals == std::string::npos)
      return fail(ErrorCode::invalid, fmt::format("'{}' is not KEY=VALUE", excerpt(text)));
    found[text.substr(0, equals)] = text.substr(equals + 1);
  }
  return found;
}

Result<uint32_t> Invocation::count(std::string_view name) const {
  const auto number = has(name) ? parse_count(get(name)) : 0;
  if (!number) return fail(number.error());
  return std::min<uint64_t>(*number, UINT32_MAX);
}

std::vector<Parameter> common_parameters() {
  return {{"--json", "Prints the hub's answer as JSON"},
          {"-y,--yes", "Answers confirmations"},
          {"--hub", "A team's hub that you have logged in to, in place of the local one", "HUB"}};
}

Result<std::string> Invocation::read_hidden(const std::string& what) const {
  if (is_interactive()) return prompt(what + " (not shown): ", true);
  if (isatty(STDIN_FILENO) != 0)
    return fail(ErrorCode::failed, "there is no terminal to ask on", {}, "pipe the value in");
  auto text = read_to_end(STDIN_FILENO, "standard input");
  if (!text) return text;
  // `echo` and editors end with a line break that is no part of a token.
  std::string_view value = without_bom(*text);
  while (value.ends_with('\n') || value.ends_with('\r')) value.remove_suffix(1);
  return std::string(value);
}

}  // namespace mcphub::cli
