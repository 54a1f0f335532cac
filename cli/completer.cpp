#include "cli/completer.h"

#include <unistd.h>
#include <algorithm>
#include "cli/hosts/host.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "common/mcp/risk.h"
#include "mcphub/v1/cluster.pb.h"
#include "mcphub/v1/gateway.pb.h"
#include "mcphub/v1/hub.pb.h"
#include "mcphub/v1/identity.pb.h"
#include "mcphub/v1/profiles.pb.h"

namespace mcphub::cli {
namespace {

class Completer {
 public:
  Completer(std::string start, std::string server, const std::string& hub)
      : start_(std::move(start)), server_(std::move(server)) {
    if (auto login = read_login(client_.home(), hub)) client_ = HubClient(client_.home(), std::move(*login));
  }

  void offer(const std::string& word, std::string_view meaning = {}) const {
    // Bash puts a word into the line as it is.
    if (word.starts_with(start_) && is_made_of(word, "_-.@="))
      print(meaning.empty() ? word : word + "\t" + excerpt(meaning, 100));
  }

  void offer_values(const Command& command, const Parameter& parameter) const {
    const std::string kind = parameter.name == "--server"      ? "SERVER"
                             : parameter.name == "--tool"      ? "TARGET"
                             : parameter.name.starts_with('-') ? parameter.value_name
                                                               : parameter.name;
    if (kind == "SERVER" || kind == "TARGET" || (kind == "NAME" && command.name == "info")) {
      const auto status = fetch<v1::GetStatusResponse>(v1::GetStatusRequest());
      for (const v1::ServerStatus& server : status.servers()) offer(server.name());
    }
    if (kind == "TOOL" || kind == "TARGET") offer_names(fetch<v1::ListToolsResponse>(v1::ListToolsRequest()).tools());
    if (kind == "NAME" && command.name == "prompt")
      offer_names(fetch<v1::ListPromptsResponse>(v1::ListPromptsRequest()).prompts());
    if (kind == "PROFILE") offer_names(fetch<v1::ListProfilesResponse>(v1::ListProfilesRequest()).profiles());
    if (kind == "USER" || (kind == "NAME" && (command.name == "user edit" || command.name == "user remove")))
      offer_names(fetch<v1::ListUsersResponse>(v1::ListUsersRequest()).users());
    if (kind == "HOST" || (kind == "SOURCE" && command.name == "import")) offer_names(all_hosts());
    if (kind == "NODE") offer_names(fetch<v1::GetClusterStatusResponse>(v1::GetClusterStatusRequest()).nodes());
    if (kind == "HUB") {
      for (const std::string& name : login_names(client_.home())) offer(name);
    }
    if (kind == "CLIENT" && command.name != "token create") {
      const auto tokens = fetch<v1::ListTokensResponse>(v1::ListTokensRequest());
      for (const v1::Token& token : tokens.tokens()) offer(token.client());
    }
    if (kind == "KEY" || kind == "SETTING") {
      v1::GetSettingsRequest request;
      request.set_server(server_);
      const auto settings = fetch<v1::GetSettingsResponse>(request);
      for (const v1::Setting& setting : settings.settings())
        offer(setting.key() + (kind == "KEY" ? "" : "="), setting.description());
    }
    static const std::map<std::string, std::vector<std::string>> choices{
        {"SHELL", {"bash", "zsh", "fish"}},   {"MODE", {"all", "search", "auto"}},
        {"SCOPE", {"mcp", "api", "metrics"}}, {"ROLE", {"admin", "member"}},
        {"KIND", {"allow", "ask", "deny"}},   {"CLASS", {mcp::risk_names.begin(), mcp::risk_names.end()}}};
    if (const auto fixed = choices.find(kind); fixed != choices.end() && (kind != "KIND" || parameter.name == kind)) {
      for (const std::string& choice : fixed->second) offer(choice);
    }
  }

 private:
  template <class Response>
  Response fetch(const google::protobuf::Message& request) const {
    Response response;
    if (!client_.is_known_to_be_down()) std::ignore = client_.call(request, response);
    return response;
  }

  void offer_names(const std::vector<Host>& hosts) const {
    for (const Host& host : hosts) offer(host.name);
  }

  void offer_names(const auto& items) const {
    for (const auto& item : items) offer(item.name());
  }

  HubClient client_{Home::locate()};
  std::string start_;
  std::string server_;
};

const Parameter* find_flag(const std::vector<Parameter>& parameters, const std::string& word) {
  const auto found = std::ranges::find_if(
      parameters, [&](const Parameter& parameter) { return std::ranges::count(split(parameter.name, ','), word) > 0; });
  return word.starts_with('-') && found != parameters.end() ? &*found : nullptr;
}

}  // namespace

void complete(const std::vector<Command>& commands, std::vector<std::string> words) {
  // A hub that is frozen must not hang the shell.
  alarm(3);
  if (words.empty()) words.emplace_back();
  const std::string start = words.back();
  words.pop_back();
  if (std::ranges::count(words, "--") > 0) return;
  auto value_of = [&](std::string_view flag) {
    const auto found = std::ranges::find(words, flag);
    return words.end() - found > 1 ? *(found + 1) : "";
  };
  const Completer completer(start, value_of("--server"), value_of("--hub"));

  const Command root;
  const Command* command = &root;
  std::vector<Parameter> parameters = common_parameters();
  const Parameter* awaited = nullptr;
  size_t position = 0;
  auto prefix = [&] { return command->name.empty() ? "" : command->name + " "; };
  for (const std::string& word : words) {
    if (std::exchange(awaited, nullptr) != nullptr || (command == &root && word == "help")) continue;
    if (word.starts_with('-')) {
      const Parameter* own = find_flag(command->parameters, word);
      const Parameter* flag = own != nullptr ? own : find_flag(parameters, word);
      awaited = flag != nullptr && !flag->value_name.empty() ? flag : nullptr;
    } else if (command->run) {
      ++position;
    } else if (const auto next = std::ranges::find(commands, prefix() + word, &Command::name); next != commands.end()) {
      command = &*next;
    } else {
      return;
    }
  }
  if (awaited != nullptr) return completer.offer_values(*command, *awaited);
  if (start.starts_with('-')) {
    parameters.insert(parameters.begin(), command->parameters.begin(), command->parameters.end());
    parameters.push_back({"--help", "Shows how it is used"});
    for (const Parameter& parameter : parameters)
      completer.offer(parameter.name.substr(parameter.name.find(',') + 1), parameter.help);
    return;
  }
  for (const Command& other : commands) {
    if (!command->run && other.name.starts_with(prefix()))
      completer.offer(other.name.substr(prefix().size()), other.summary);
  }
  for (const Parameter& parameter : command->parameters) {
    if (parameter.name.starts_with('-')) continue;
    if (position == 0 || parameter.count == Parameter::many || parameter.count == Parameter::at_least_one)
      return completer.offer_values(*command, parameter);
    --position;
  }
}

}  // namespace mcphub::cli
