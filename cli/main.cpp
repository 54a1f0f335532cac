// mcphub: the command line. The only file that includes CLI11, which is slow to compile.

#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>

#include "cli/command.h"
#include "cli/completer.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "mcphub/version.h"

namespace mcphub::cli {
namespace {

constexpr int failure = 1;
constexpr int bad_usage = 2;

std::vector<Command> all_commands() {
  std::vector<Command> commands;
  for (const auto& group : {{up_command(), down_command(), status_command(), search_command(), info_command(),
                             install_command(), add_command(), remove_command()},
                            update_commands(),
                            start_stop_commands(),
                            {logs_command(), tools_command(), call_command()},
                            resource_commands(),
                            prompt_commands(),
                            {import_command(), connect_command(), disconnect_command(), stdio_command()},
                            profile_commands(),
                            {grant_command(), review_command(), scan_command()},
                            rule_commands(),
                            rules_commands(),
                            approval_commands(),
                            repeat_commands(),
                            audit_commands(),
                            token_commands(),
                            secret_commands(),
                            {authorize_command()},
                            registry_commands(),
                            user_commands(),
                            config_commands(),
                            apply_commands(),
                            backup_commands(),
                            cluster_commands(),
                            login_commands(),
                            {console_command(), doctor_command(), completion_command()}}) {
    commands.insert(commands.end(), group.begin(), group.end());
  }
  return commands;
}

void declare(CLI::App& app, const Parameter& parameter, Invocation& invocation) {
  auto& values = invocation.values[parameter.name.substr(parameter.name.find(',') + 1)];
  const bool positional = !parameter.name.starts_with('-');
  if (!positional && parameter.value_name.empty()) {
    app.add_flag_callback(parameter.name, [&values] { values.emplace_back(); }, parameter.help);
    return;
  }
  // Not through CLI11's conversions, which read "{}" and "[a,b]" as lists.
  auto take = [&values](const CLI::results_t& results) {
    values = results;
    return true;
  };
  CLI::Option& option =
      *app.add_option(parameter.name, CLI::callback_t(take), parameter.help)->type_name(parameter.value_name);
  option.required(parameter.count == Parameter::required || parameter.count == Parameter::at_least_one);
  if (parameter.count != Parameter::many && parameter.count != Parameter::at_least_one) return;
  option.multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  if (positional) option.expected(1, -1)->allow_extra_args();
}

int finish(const Error& error) {
  clear_transient_note();
  if (!error.message.empty()) print_error(error);
  return error.code == ErrorCode::invalid ? bad_usage : failure;
}

int run(std::vector<std::string> words) {
  for (const std::string& word : words) {
    if (!json::is_utf8(word))
      return finish({ErrorCode::invalid, fmt::format("the argument '{}' is not UTF-8", excerpt(word))});
  }
  if (!words.empty() && words[0] == "__complete") {
    complete(all_commands(), {words.begin() + 1, words.end()});
    return 0;
  }
  if (!words.empty() && words[0] == "help") {
    words.erase(words.begin());
    words.emplace_back("--help");
  }
  Invocation invocation;

  if (auto dashes = std::ranges::find(words, "--"); dashes != words.end()) {
    invocation.rest.assign(dashes + 1, words.end());
    words.erase(dashes, words.end());
  }

  CLI::App app("Installs MCP servers, keeps them running, and serves them all from one endpoint.", "mcphub");
  app.set_version_flag("--version", fmt::format("mcphub {}", version));
  app.require_subcommand(0, 1);
  app.footer("Example:\n  mcphub install github-issues");
  const std::vector<Command> commands = all_commands();
  std::vector<CLI::App*> parsers{&app};
  for (const Command& command : commands) {
    const std::vector<std::string> path = split(command.name, ' ');
    CLI::App& parser =
        *(path.size() == 1 ? &app : app.get_subcommand(path[0]))->add_subcommand(path.back(), command.summary);
    // A group shows that of its first command.
    parser.footer("Example:\n  " + (command.run ? command : *(&command + 1)).example);
    for (const Parameter& parameter : command.parameters) declare(parser, parameter, invocation);
    parsers.push_back(&parser);
  }
  for (CLI::App* parser : parsers) {
    for (const Parameter& parameter : common_parameters()) declare(*parser, parameter, invocation);
  }

  auto chosen = [&] {
    size_t index = commands.size();
    while (index > 0 && !parsers[index]->parsed()) --index;
    return index;
  };
  auto usage_error = [&](std::string message) {
    return finish(
        {ErrorCode::invalid,
         std::move(message),
         {},
         chosen() == 0 ? "see mcphub --help" : fmt::format("see mcphub {} --help", commands[chosen() - 1].name)});
  };
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::ExtrasError&) {
    const bool takes_rest = chosen() != 0 && commands[chosen() - 1].takes_rest;
    return usage_error(fmt::format("'{}' was not expected{}", excerpt(app.remaining(true).at(0)),
                                   takes_rest ? "; what is for the server goes after --" : ""));
  } catch (const CLI::ParseError& problem) {
    return problem.get_exit_code() == 0 ? app.exit(problem) : usage_error(problem.what());
  }
  if (chosen() == 0 || !commands[chosen() - 1].run) {
    fmt::print(stderr, "{}", app.help());
    return bad_usage;
  }
  const Command& command = commands[chosen() - 1];
  if (!command.takes_rest && !invocation.rest.empty()) return usage_error(command.name + " takes nothing after --");
  const Home home =
      invocation.has("--home") ? Home(fs::absolute(invocation.get("--home")).lexically_normal()) : Home::locate();
  invocation.client = HubClient(home);
  if (invocation.has("--hub")) {
    auto login = read_login(home, invocation.get("--hub"));
    if (!login) return finish(login.error());
    invocation.client = HubClient(home, std::move(*login));
  }
  const Result<> done = command.run(invocation);
  if (done && std::ferror(stdout) != 0) return finish({ErrorCode::failed, "the output could not be written"});
  return done ? 0 : finish(done.error());
}

}  // namespace
}  // namespace mcphub::cli

int main(int argc, char** argv) try {
  return mcphub::cli::run({argv + 1, argv + argc});
} catch (const std::exception& problem) {
  std::fprintf(stderr, "error: %s\n", problem.what());
  return 1;
}
