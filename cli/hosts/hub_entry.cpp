#include "cli/hosts/hub_entry.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"

namespace mcphub::cli {
namespace {

/// The members that say how a server is reached, in any host's words.
constexpr std::array reaching_keys{
    "type",    "url", "serverUrl", "httpUrl", "headers", "http_headers", "oauth", "transport", "bearer_token_env_var",
    "command", "args"};

json::Object members_for(const Host& host, const HubEntry& entry) {
  json::Object members(entry.command.empty() ? host.http_members : host.stdio_members);
  if (entry.command.empty()) {
    members.set(host.url_key, json::quote(entry.url));
    members.set(host.headers_key, json::Object{{"Authorization", json::quote("Bearer " + entry.token)}}.text());
    return members;
  }
  std::vector<std::string> words(entry.command.size());
  std::ranges::transform(entry.command, words.begin(), json::quote);
  members.set("command", host.command_is_array ? json::array(words) : words[0]);
  if (!host.command_is_array) members.set("args", json::array({words.begin() + 1, words.end()}));
  if (!entry.token.empty())
    members.set(host.command_is_array ? "environment" : "env",
                json::Object{{host_token_variable, json::quote(entry.token)}}.text());
  return members;
}

}  // namespace

HubEntry::HubEntry(const store::v1::Connection& connection, const Home& home, const std::string& endpoint,
                   std::string token)
    : name(entry_name(connection.hub())), token(std::move(token)) {
  if (!connection.stdio()) {
    url = endpoint;
    return;
  }
  // A host that a desktop starts has a short PATH, and some pass on neither the environment nor the directory.
  command = {installed_file("bin/mcphub"), "stdio", "--home", home.root(), "--client", connection.host()};
  if (!connection.hub().empty()) command.insert(command.end(), {"--hub", connection.hub()});
  if (connection.project().empty()) return;
  command.insert(command.end(), {"--project", connection.project()});
  if (connection.tool_budget() > 0)
    command.insert(command.end(), {"--tool-budget", std::to_string(connection.tool_budget())});
  if (!connection.profile().empty()) command.insert(command.end(), {"--profile", connection.profile()});
}

Result<> HubEntry::write(const Host& host, Document& document) const {
  const json::Object wanted = members_for(host, *this);
  const json::Object old(document.get({host.section, name}));
  if (!leads_to_a_hub(old.text())) return document.set({host.section, name}, wanted.text());
  Result<> done;
  auto set = [&](KeyPath path, const std::string& value) {
    path.insert(path.begin(), {host.section, name});
    if (done) done = document.set(path, value);
  };
  for (const auto& [key, value, escaped] : wanted.members()) {
    if (json::is_object(value) && json::is_object(old.get(key))) {
      const auto inner = json::members(value).front();
      set({key, *json::as_string(inner.quoted_key)}, std::string(inner.value));
    } else {
      set({key}, value);
    }
  }
  for (const auto& [key, value, escaped] : old.members()) {
    if (wanted.has(key)) continue;
    if (std::ranges::count(reaching_keys, key) > 0 || is_disabled(json::Object{{key, value}}.text())) {
      set({key}, {});
    } else if (!json::get(value, host_token_variable).empty()) {
      set(json::members(value).size() == 1 ? KeyPath{key} : KeyPath{key, host_token_variable}, {});
    }
  }
  return done;
}

std::string token_in(std::string_view entry) {
  constexpr std::string_view prefix = "mcphub_";
  constexpr size_t digits = 64;
  for (size_t at = 0; (at = entry.find(prefix, at)) != std::string_view::npos; at += prefix.size()) {
    if (entry.find_first_not_of("0123456789abcdef", at + prefix.size()) == at + prefix.size() + digits)
      return std::string(entry.substr(at, prefix.size() + digits));
  }
  return {};
}

bool starts_the_bridge(std::string_view entry) {
  std::vector<std::string_view> words = json::elements(json::get(entry, "command"));
  if (words.empty()) words.push_back(json::get(entry, "command"));
  for (const std::string_view word : json::elements(json::get(entry, "args"))) words.push_back(word);
  return words.size() > 1 && fs::path(json::as_string(words[0]).value_or("")).filename() == "mcphub" &&
         words[1] == R"("stdio")";
}

std::string fingerprint_of(const std::string& token) {
  return hex(sha256(token)).substr(0, 16);
}

bool is_disabled(std::string_view entry) {
  auto word = [&](std::string_view key) {
    return json::as_string(json::get(entry, key)).value_or(std::string(json::get(entry, key)));
  };
  return word("disabled") == "true" || word("enabled") == "false";
}

std::string unreadable_part(const Host& host, std::string_view text) {
  const JsonLiberties taken = liberties_in(text);
  if (taken.comments && host.rejects.comments) return "comments";
  if (taken.trailing_commas && host.rejects.trailing_commas) return "trailing commas";
  return taken.byte_order_mark && host.rejects.byte_order_mark ? "a byte order mark" : "";
}

}  // namespace mcphub::cli
