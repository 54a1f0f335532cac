#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "cli/hub_client.h"
#include "cli/output.h"

namespace mcphub::cli {

/// One run of a command: what was typed, and the way to the hub.
struct Invocation {
  std::map<std::string, std::vector<std::string>, std::less<>> values;  ///< By the parameter's name.
  std::vector<std::string> rest;                                        ///< What follows `--`.
  HubClient client{Home::locate()};

  bool has(std::string_view name) const { return !all(name).empty(); }
  std::string get(std::string_view name) const { return has(name) ? all(name).back() : ""; }
  const std::vector<std::string>& all(std::string_view name) const;

  /// Sends the request, starting the hub if need be. With `--json` each response is printed; otherwise `show` gets it.
  template <class Response>
  Result<> ask(const google::protobuf::Message& request, const std::function<void(const Response&)>& show) const {
    Response response;
    return exchange(request, response, [&] { show(response); });
  }

  Result<> exchange(const google::protobuf::Message& request, google::protobuf::Message& response,
                    const std::function<void()>& show) const;

  /// For a request that only prepares the command's own: its responses are never printed as JSON.
  Result<> ask_quietly(
      const google::protobuf::Message& request, google::protobuf::Message& response,
      const std::function<void()>& on_response = [] {}) const;

  /// Whether there is a person to ask.
  bool is_interactive() const;

  /// Reads one line from that person; unechoed if it is `hidden`.
  Result<std::string> prompt(const std::string& label, bool hidden) const;

  /// A credential, from a prompt or else from standard input.
  Result<std::string> read_hidden(const std::string& what) const;

  /// Passes with `--yes`, or if a person at the terminal agrees.
  Result<> confirm(const std::string& question) const;

  /// The `KEY=VALUE` values of a parameter.
  Result<std::map<std::string, std::string>> pairs(std::string_view name) const;

  /// The value of a parameter that is a number from 1 up; 0 if it was not given.
  Result<uint32_t> count(std::string_view name) const;
};

struct Parameter {
  enum Count { optional, required, many, at_least_one };

  /// `--flag`, or the name of a positional argument in capitals. A short form may stand before it: `-f,--follow`.
  std::string name;
  std::string help;
  std::string value_name;  ///< Empty for a flag that takes no value.
  Count count = optional;
};

struct Command {
  std::string name;  ///< One word, or a group and a word.
  std::string summary;
  std::string example;
  std::vector<Parameter> parameters;
  /// An `invalid` error is bad usage. One with no message has been reported already.
  std::function<Result<>(const Invocation&)> run;
  bool takes_rest = false;
};

/// Those that every command takes.
std::vector<Parameter> common_parameters();

/// Each is in its own file under commands/. A command without `run` is a group.
Command up_command();
Command down_command();
Command status_command();
Command install_command();
Command add_command();
Command remove_command();
std::vector<Command> update_commands();
Command search_command();
Command info_command();
std::vector<Command> registry_commands();
std::vector<Command> secret_commands();
std::vector<Command> start_stop_commands();
Command logs_command();
Command tools_command();
Command call_command();
std::vector<Command> resource_commands();
std::vector<Command> prompt_commands();
Command stdio_command();
Command connect_command();
Command disconnect_command();
Command import_command();
Command doctor_command();
std::vector<Command> login_commands();
Command completion_command();
std::vector<Command> profile_commands();
std::vector<Command> token_commands();
std::vector<Command> user_commands();
std::vector<Command> config_commands();
std::vector<Command> rule_commands();
std::vector<Command> rules_commands();
std::vector<Command> repeat_commands();
std::vector<Command> approval_commands();
std::vector<Command> audit_commands();
Command grant_command();
Command review_command();
Command scan_command();
Command authorize_command();
Command console_command();
std::vector<Command> apply_commands();
std::vector<Command> backup_commands();
std::vector<Command> cluster_commands();

}  // namespace mcphub::cli
