#include "cli/hosts/server_entry.h"

#include <fmt/format.h>
#include <algorithm>
#include "cli/hosts/hub_entry.h"
#include "common/base/home.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"

namespace mcphub::cli {
namespace {

class EntryReader {
 public:
  EntryReader(std::string_view entry, const Variables::Setting& setting)
      : members_(entry), setting_(setting), variables_(setting) {
    // Cline nests these, and so did Zed.
    for (const char* key : {"transport", "command"}) {
      const json::Object nested(members_.get(key));
      for (const auto& member : nested.members())
        members_.set(member.key == "path" ? "command" : member.key, member.value);
    }
  }

  Result<v1::HostEntry> read() {
    const std::string type = members_.has("type") ? members_.string("type") : members_.string("transport");
    const std::string_view url = first_of({"httpUrl", "url", "serverUrl"});
    if (type == "ws" || type == "websocket" || type == "sdk")
      return fail(ErrorCode::failed, fmt::format("the hub has no transport '{}'", type));
    if (!url.empty() && (!members_.has("command") || (!type.empty() && type != "stdio" && type != "local"))) {
      read_remote(url);
    } else if (members_.has("command")) {
      read_command();
    } else {
      return fail(ErrorCode::failed, members_.has("settings")
                                         ? "it belongs to an extension, and has no command of its own"
                                         : "it has neither a command nor a URL");
    }
    entry_.set_disabled(is_disabled(members_.text()));
    for (std::string& tool : texts_of({"disabledTools", "excludeTools", "disabled_tools"}))
      entry_.add_denied_tools(std::move(tool));
    const std::vector<std::string> only = texts_of({"includeTools", "enabled_tools", "tools"});
    entry_.set_has_only_tools(json::is_array(first_of({"includeTools", "enabled_tools", "tools"})) &&
                              std::ranges::count(only, "*") == 0);
    entry_.mutable_only_tools()->Add(only.begin(), only.end());
    entry_.mutable_confidential()->Add(variables_.confidential.begin(), variables_.confidential.end());
    if (!variables_.fault.empty()) return fail(ErrorCode::failed, variables_.fault);
    return entry_;
  }

 private:
  using Keys = std::initializer_list<std::string_view>;

  std::string_view first_of(Keys keys) const {
    const auto* key = std::ranges::find_if(
        keys, [&](std::string_view name) { return members_.has(name) && members_.get(name) != "null"; });
    return key == keys.end() ? "" : members_.get(*key);
  }

  /// People write numbers and truth values without quotes.
  std::string text_of(std::string_view value, std::string_view what) {
    if (json::is_object(value) || json::is_array(value) || value == "null")
      variables_.fail_with(fmt::format("{} is not a string", excerpt(what)));
    return variables_.fill(json::as_string(value).value_or(std::string(value)));
  }

  std::vector<std::string> texts_of(Keys keys) {
    const std::string_view list = first_of(keys);
    if (!list.empty() && !json::is_array(list) && !json::is_object(list))
      variables_.fail_with(fmt::format("its {} are not a list", *keys.begin()));
    std::vector<std::string> texts;
    std::ranges::transform(json::elements(list), std::back_inserter(texts), [&](std::string_view value) {
      return text_of(value, fmt::format("one of its {}", *keys.begin()));
    });
    return texts;
  }

  std::map<std::string, std::string> pairs_of(Keys keys) {
    const std::string_view object = first_of(keys);
    if (!object.empty() && !json::is_object(object))
      variables_.fail_with(fmt::format("its {} is not an object", *keys.begin()));
    std::map<std::string, std::string> pairs;
    for (const auto& [key, value] : json::members(object)) {
      if (value != "null") pairs[*json::as_string(key)] = text_of(value, key);
    }
    return pairs;
  }

  void read_remote(std::string_view url) {
    v1::Remote& remote = *entry_.mutable_remote();
    remote.set_url(std::string(trim(text_of(url, "its url"))));
    auto headers = pairs_of({"headers", "http_headers"});
    for (const auto& [name, variable] : pairs_of({"env_http_headers"}))
      headers[name] = variables_.from_environment(variable);
    if (const std::string variable = members_.string("bearer_token_env_var"); !variable.empty())
      headers["Authorization"] = "Bearer " + variables_.from_environment(variable);
    for (const auto& [name, value] : headers) {
      auto& header = *remote.add_headers();
      header.set_name(name);
      header.set_value(value);
    }
    if (members_.has("headersHelper"))
      variables_.fail_with("its headers come from a program (headersHelper), which the hub does not run");
  }

  void read_command() {
    std::vector<std::string> words = json::is_array(members_.get("command"))
                                         ? texts_of({"command"})
                                         : std::vector{text_of(members_.get("command"), "its command")};
    // Cursor takes a whole line for a command.
    if (words.size() == 1 && !members_.has("args") && words[0].contains(' ') &&
        !path_exists(resolved(words[0], setting_.folder)) && words[0].find_first_of("'\"\\") == std::string::npos)
      words = split(std::string(words[0]), ' ');
    if (json::is_object(members_.get("args"))) variables_.fail_with("its args are not a list");
    for (std::string& word : texts_of({"args"})) words.push_back(std::move(word));
    if (words.empty() || trim(words[0]).empty()) return variables_.fail_with("its command is empty");
    const fs::path base = setting_.project.empty() ? setting_.folder : setting_.project;
    if (words[0].starts_with("~/")) words[0] = resolved(words[0], base);

    std::map<std::string, std::string> environment;
    if (members_.has("envFile"))
      environment = variables_.from_file(resolved(text_of(members_.get("envFile"), "its envFile"), base));
    for (const std::string& name : texts_of({"env_vars"})) environment[name] = variables_.from_environment(name);
    for (const auto& [name, value] : pairs_of({"env", "environment"})) environment[name] = value;
    entry_.mutable_env()->insert(environment.begin(), environment.end());
    entry_.mutable_command()->Add(words.begin(), words.end());
    find_directory(words, environment, base);
  }

  /// Hosts do not agree on where a server starts, so the place where its relative paths lead to something decides.
  void find_directory(std::vector<std::string> words, const std::map<std::string, std::string>& environment,
                      const fs::path& base) {
    entry_.set_needs_cwd(true);
    if (const std::string_view cwd = first_of({"cwd"}); !cwd.empty() && cwd != R"("")")
      return entry_.set_cwd(valid_utf8(resolved(text_of(cwd, "its cwd"), base).native()));
    if (!words[0].contains('/')) words.erase(words.begin());
    for (const auto& [name, value] : environment) words.push_back(value);
    for (std::string& word : words) word.erase(0, word.starts_with('-') ? word.find('=') + 1 : 0);
    if (setting_.project.empty() &&
        std::ranges::any_of(words, [](const std::string& word) { return word == "." || word == "./" || word == ".."; }))
      return variables_.fail_with("its '.' stands for whichever project is open, and so it needs --project DIR");
    const fs::path usual = setting_.project.empty() ? user_directory() : base;
    for (const fs::path& place : {base, setting_.folder, usual}) {
      auto leads_somewhere = [&](const std::string& word) {
        return !word.empty() && !word.starts_with('/') &&
               (place == setting_.project || word.find_first_of("./") != std::string::npos) &&
               path_exists(place / word);
      };
      if (std::ranges::any_of(words, leads_somewhere)) return entry_.set_cwd(valid_utf8(place.native()));
    }
    entry_.set_cwd(valid_utf8(usual.native()));
    entry_.set_needs_cwd(setting_.is_projects || std::ranges::any_of(words, [](const std::string& word) {
                           return word.starts_with("./") || word.starts_with("../");
                         }));
  }

  json::Object members_;
  const Variables::Setting& setting_;
  Variables variables_;
  v1::HostEntry entry_;
};

}  // namespace

Result<v1::HostEntry> read_server_entry(std::string_view entry, const Variables::Setting& setting) {
  if (!json::is_object(entry)) return fail(ErrorCode::failed, "it is not an object");
  return EntryReader(entry, setting).read();
}

}  // namespace mcphub::cli
