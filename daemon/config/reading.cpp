#include "daemon/config/reading.h"

#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/mcp/naming.h"
#include "common/process/net_grant.h"
#include "daemon/config/rule_lists.h"
#include "daemon/config/table.h"
#include "daemon/install/registries.h"
#include "daemon/policy/profile.h"
#include "daemon/policy/rule_store.h"
#include "daemon/store/settings.h"

namespace mcphub::config {
namespace {

using Texts = google::protobuf::RepeatedPtrField<std::string>;

/// As it would be typed, and with `${$}` for a dollar sign that is to begin nothing.
std::string template_of(std::string_view text) {
  constexpr std::string_view dollar = "${$}";
  std::string result;
  for (size_t at = 0; (at = text.find(dollar)) != std::string_view::npos; text.remove_prefix(at + dollar.size()))
    result.append(typed(text.substr(0, at))).append(dollar);
  return result + typed(text);
}

void read_templates(const Table& table, std::string_view key, Texts& into) {
  for (const std::string& text : table.texts(key)) into.Add(template_of(text));
}

void read_headers(const Table& headers, google::protobuf::RepeatedPtrField<store::v1::Remote::Header>& into) {
  for (const std::string& name : headers.keys()) {
    for (const std::string& value : headers.texts(name)) {
      store::v1::Remote::Header& header = *into.Add();
      header.set_name(name);
      header.set_value(template_of(value));
    }
  }
}

void read_environment(const Table& variables, google::protobuf::Map<std::string, std::string>& into) {
  for (const std::string& name : variables.keys()) into[name] = template_of(variables.text(name));
}

std::string path_of(const Table& table, std::string_view key, const std::string& text, const fs::path& directory) {
  if (text.empty() || text.starts_with('/')) return text;
  if (text.starts_with('~') || directory.empty())
    table.refuse(key, fmt::format("the path '{}' is not absolute", excerpt(text)),
                 "write it in full, as it is on the hub's machine");
  return normal_path(directory / text);
}

template <class Settings>
void read_settings(const Table& table, const std::string& prefix, Named<std::string>& into) {
  for (const std::string& key : table.keys()) {
    std::string name = prefix + key;
    if (table.is_table(key) && (!prefix.empty() || !store::tool_prefix_of(name + ".").empty())) {
      read_settings<Settings>(table.table(key), name + ".", into);
      continue;
    }
    if (store::tool_prefix_of(name).empty()) std::ranges::replace(name, '_', '-');
    const std::string value = table.is_truth(key) ? (table.truth(key, false) ? "on" : "off")
                                                  : fmt::format("{}", fmt::join(table.texts(key), ","));
    table.insist(key, store::read_settings<Settings>({{name, value}}));
    if (!into.emplace(name, At{value, table.line_of(key)}).second)
      table.refuse(key, fmt::format("'{}' is set twice", name));
  }
}

void read_origin(const Table& entry, const fs::path& directory, store::v1::Server& server) {
  store::v1::Origin& origin = *server.mutable_origin();
  const std::string source(trim(entry.text("source")));
  origin.set_source(source.starts_with("./") || source.starts_with("../") ? path_of(entry, "source", source, directory)
                                                                          : source);
  origin.set_via(entry.text("via"));
  origin.set_registry(entry.text("registry"));
  read_templates(entry, "args", *origin.mutable_arguments());
  read_environment(entry.table("env"), *origin.mutable_environment());
  read_headers(entry.table("headers"), *origin.mutable_headers());
  const Table inputs = entry.table("inputs");
  for (const std::string& key : inputs.keys()) {
    for (const std::string& value : inputs.texts(key)) {
      store::v1::Origin::Input& input = *origin.add_inputs();
      input.set_key(key);
      input.set_value(template_of(value));
    }
  }
  if (entry.truth("allow-scripts", false)) server.mutable_package()->set_scripts_allowed(true);
}

store::v1::Server read_server(const Table& entry, const fs::path& directory) {
  store::v1::Server server;
  if (int{entry.has("source")} + int{entry.has("command")} + int{entry.has("url")} != 1)
    entry.refuse({}, "a server has exactly one of source, command and url");
  if (entry.has("url")) {
    entry.allow({"url", "headers", "ca", "proxy", "stopped", "settings"});
    store::v1::Remote& remote = *server.mutable_remote();
    remote.set_url(template_of(trim(entry.text("url"))));
    remote.set_ca(entry.text("ca"));
    remote.set_proxy(template_of(entry.text("proxy")));
    read_headers(entry.table("headers"), *remote.mutable_headers());
  } else if (entry.has("command")) {
    entry.allow({"command", "env", "cwd", "added-in", "sandbox", "read", "write", "net", "stopped", "settings"});
    store::v1::Command& command = *server.mutable_command();
    read_templates(entry, "command", *command.mutable_argv());
    if (command.argv().empty()) entry.refuse("command", "the command is empty");
    read_environment(entry.table("env"), *command.mutable_environment());
    const std::string_view key = entry.has("cwd") ? "cwd" : "added-in";
    command.set_directory(path_of(entry, key, entry.text(key), directory));
    command.set_directory_is_optional(!entry.has("cwd"));
  } else {
    entry.allow({"source", "via", "registry", "args", "inputs", "env", "headers", "allow-scripts", "sandbox", "read",
                 "write", "net", "stopped", "settings"});
    read_origin(entry, directory, server);
  }

  store::v1::Grants& grants = *server.mutable_grants();
  grants.set_sandbox(entry.truth("sandbox", entry.has("source")));
  for (const std::string& path : entry.texts("read")) grants.add_read(path_of(entry, "read", path, directory));
  for (const std::string& path : entry.texts("write")) grants.add_write(path_of(entry, "write", path, directory));
  if (entry.has("read") || entry.has("write")) grants.set_user_home("/");
  grants.set_net(fmt::format("{}", fmt::join(entry.texts("net"), ",")));
  entry.insist("net", process::NetGrant::parse(grants.net()));
  server.set_stopped(entry.truth("stopped", false));
  Named<std::string> settings;
  read_settings<store::ServerSettings>(entry.table("settings"), {}, settings);
  for (const auto& [key, setting] : settings) (*server.mutable_settings())[key] = setting.value;
  return server;
}

policy::Rule read_rule(const Table& entry) {
  std::vector<std::string_view> keys{"kind", "target", "rate", "within", "expires"};
  store::v1::StoredRule stored;
  v1::Rule& rule = *stored.mutable_rule();
  for (const auto& [key, list] : rule_lists) {
    keys.push_back(key);
    for (std::string& text : entry.texts(key)) (rule.*list)()->Add(std::move(text));
    // It reads as nobody, and would mean everybody.
    if (entry.has(key) && (rule.*list)()->empty())
      entry.refuse(key, fmt::format("'{}' is empty", key), "leave it out, if it is not to narrow the rule");
  }
  entry.allow(keys);
  rule.set_kind(entry.text("kind"));
  rule.set_target(entry.text("target"));
  rule.set_rate(entry.text("rate"));
  rule.set_within(entry.text("within"));
  if (rule.kind() == "consent") entry.refuse("kind", "a consent is given only at an approval");
  if (entry.has("expires")) {
    const auto time = parse_time(entry.text("expires"));
    if (!time) entry.refuse("expires", "'expires' is not a time such as 2030-01-31T18:00:00Z");
    stored.set_expires_ms(std::max<int64_t>(*time, 1));
    rule.set_expires(format_time(stored.expires_ms()));
  }
  return entry.insist({}, policy::Rule::compile(std::move(stored)));
}

void read_people(const Table& top, Configuration& into) {
  const Table users = top.table("users");
  for (const std::string& name : users.keys()) {
    users.insist(name, identity::check_name("user", name));
    const Table entry = users.table(name);
    entry.allow({"role", "subject"});
    const std::string role = entry.text("role");
    if (entry.has("role") && role != "admin" && role != "member")
      entry.refuse("role", fmt::format("'{}' is not a role", excerpt(role)), "write member or admin");
    At<store::v1::User>& user = into.users[name] = {{}, entry.line()};
    user.value.set_admin(role == "admin");
    user.value.set_subject(entry.text("subject"));
  }
  const Table groups = top.table("groups");
  for (const std::string& name : groups.keys()) {
    groups.insist(name, identity::check_name("group", name));
    const std::vector<std::string> members = groups.texts(name);
    for (const std::string& member : members) groups.insist(name, identity::check_name("user", member));
    into.groups[name] = {{members.begin(), members.end()}, groups.line_of(name)};
  }
}

void read_profiles(const Table& profiles, Configuration& into) {
  for (const std::string& name : profiles.keys()) {
    const Table entry = profiles.table(name);
    entry.allow({"targets", "mode"});
    store::v1::Profile profile;
    profile.set_name(name);
    profile.set_mode(entry.has("mode") ? entry.text("mode") : "all");
    for (const std::string& target : entry.texts("targets")) profile.add_targets(target);
    entry.insist({}, policy::Profile::compile(profile));
    into.profiles[name] = {profile, entry.line()};
  }
}

}  // namespace

Result<Configuration> read_configuration(std::string_view text, std::string file_name, const fs::path& directory) {
  Configuration said{std::move(file_name)};
  const auto done = Table::read_file(text, said.file_name, [&](const Table& top) {
    top.allow(
        {"format", "personal-secrets", "settings", "registries", "users", "groups", "profiles", "servers", "rules"});
    for (const std::string& name : top.texts("personal-secrets")) {
      if (!is_secret_name(name))
        top.refuse("personal-secrets", fmt::format("'{}' cannot be a secret's name", excerpt(name)));
      said.personal_secrets[name] = {true, top.line_of("personal-secrets")};
    }
    read_settings<store::HubSettings>(top.table("settings"), {}, said.settings);
    for (const auto& [key, setting] : said.settings) {
      if (is_of_the_machine(key))
        throw Table::Fault{setting.line,
                           {ErrorCode::invalid,
                            key + " belongs to one machine, and not in this file",
                            {},
                            "set it there with mcphub config set"}};
    }
    const Table registries = top.table("registries");
    if (top.has("registries")) said.registries.emplace();
    for (const std::string& name : registries.keys()) {
      const std::string url = registries.text(name);
      if (!url.empty() || name != "official")
        registries.insist(name,
                          install::Registries::check(name, expand(typed(url), [](std::string_view) { return "x"; })));
      (*said.registries)[name] = {url, registries.line_of(name)};
    }
    read_people(top, said);
    read_profiles(top.table("profiles"), said);
    const Table servers = top.table("servers");
    for (const std::string& name : servers.keys()) {
      servers.insist(name, mcp::check_server_name(name));
      said.servers[name] = {read_server(servers.table(name), directory), servers.line_of(name)};
      said.servers[name].value.set_name(name);
    }
    const std::vector<Table> rules = top.tables("rules");
    if (rules.size() > policy::max_rules)
      top.refuse("rules", fmt::format("a hub has at most {} rules", policy::max_rules));
    for (const Table& entry : rules) said.rules.push_back({read_rule(entry), entry.line()});
  });
  if (!done) return fail(done.error());
  return said;
}

}  // namespace mcphub::config
