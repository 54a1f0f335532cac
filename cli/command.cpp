#include "cli/command.h"

#include <fmt/format.h>
#include <unistd.h>

#include <iostream>

#include "cli/hub_starter.h"
#include "common/base/text.h"

namespace mcphub::cli {

const std::vector<std::string>& Invocation::all(std::string_view name) const {
  static const std::vector<std::string> none;
  auto found = values.find(name);
  return found == values.end() ? none : found->second;
}

Result<> Invocation::exchange(const google::protobuf::Message& request, google::protobuf::Message& response,
                              const std::function<void()>& show) const {
  if (auto running = ensure_hub(client); !running)
    return fail(ErrorCode::failed, running.error().message, running.error().cause, running.error().hint);
  return client.stream(request, response, [&] { has("--json") ? print_json(response) : show(); });
}

Result<> Invocation::confirm(const std::string& question) const {
  if (has("--yes")) return {};
  if (isatty(STDIN_FILENO) == 0 || isatty(STDERR_FILENO) == 0) {
    return fail(ErrorCode::failed, "this needs a confirmation, and there is no terminal to ask on", question,
                "add --yes");
  }
  std::cerr << printable(question) << " [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  if (answer = to_lower(trim(answer)); answer == "y" || answer == "yes") return {};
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

}  // namespace mcphub::cli
