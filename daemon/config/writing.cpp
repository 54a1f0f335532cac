#include "daemon/config/writing.h"

#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/mcp/json_text.h"
#include "daemon/config/rule_lists.h"

namespace mcphub::config {
namespace {

using Lines = std::vector<std::string>;

/// JSON's escapes are TOML's, and TOML wants one more.
std::string basic_string(std::string_view text) {
  std::string quoted;
  for (const char c : json::quote(text)) quoted += c == '\x7f' ? "\\u007f" : std::string(1, c);
  return quoted;
}

std::string toml_string(std::string_view text) {
  const bool is_plain = printable(text) == text && !text.contains("'''") && !text.ends_with('\'');
  if (is_plain && text.contains('\n')) return fmt::format("{0}\n{1}{0}", std::string(3, '\''), text);
  if (is_plain && !text.contains('\'') && text.find_first_of("\"\\") != std::string_view::npos)
    return fmt::format("'{}'", text);
  return basic_string(text);
}

std::string toml_key(std::string_view key) {
  return is_made_of(key, "_-") ? std::string(key) : basic_string(key);
}

std::string as_typed(const std::string& text) {
  const std::string plain = shown(text);
  return typed(plain) == text && !plain.contains("${$}") ? plain : text;
}

void add_text(Lines& lines, std::string_view key, std::string_view text) {
  if (!text.empty()) lines.push_back(fmt::format("{} = {}", key, toml_string(text)));
}

template <class Texts>
void add_list(Lines& lines, std::string_view key, const Texts& texts, bool are_templates = false) {
  constexpr size_t widest = 100;
  Lines quoted;
  for (const std::string& text : texts) quoted.push_back(toml_string(are_templates ? as_typed(text) : text));
  const std::string line = fmt::format("{} = [{}]", key, fmt::join(quoted, ", "));
  if (!quoted.empty())
    lines.push_back(line.size() <= widest ? line : fmt::format("{} = [\n  {},\n]", key, fmt::join(quoted, ",\n  ")));
}

/// `TABLE.NAME = VALUE`, or a list where a name is repeated.
void add_pairs(Lines& lines, std::string_view table, const std::map<std::string, Lines>& pairs) {
  for (const auto& [name, values] : pairs) {
    const std::string key = fmt::format("{}.{}", table, toml_key(name));
    values.size() == 1 ? lines.push_back(fmt::format("{} = {}", key, toml_string(as_typed(values[0]))))
                       : add_list(lines, key, values, true);
  }
}

template <class Map>
Lines assignments(const Map& values) {
  Lines lines;
  for (const auto& [key, value] : std::map<std::string, std::string>(values.begin(), values.end()))
    lines.push_back(fmt::format("{} = {}", toml_key(key), toml_string(value)));
  return lines;
}

Lines assignments(const Named<std::string>& values) {
  std::map<std::string, std::string> plain;
  for (const auto& [key, at] : values) plain[key] = at.value;
  return assignments(plain);
}

void add_section(std::string& out, std::string_view name, const Lines& lines) {
  if (!lines.empty()) out += fmt::format("\n[{}]\n{}\n", name, fmt::join(lines, "\n"));
}

Lines rule_lines(v1::Rule rule) {
  Lines lines;
  add_text(lines, "kind", rule.kind());
  add_text(lines, "target", rule.target());
  add_text(lines, "rate", rule.rate());
  add_text(lines, "within", rule.within());
  for (const auto& [key, list] : rule_lists) add_list(lines, key, *(rule.*list)());
  add_text(lines, "expires", rule.expires());
  return lines;
}

}  // namespace

Lines lines_of(const store::v1::Server& server) {
  const store::v1::Origin& origin = server.origin();
  const store::v1::Command& command = server.command();
  Lines lines;
  add_text(lines, "source", origin.source());
  add_text(lines, "registry", origin.registry());
  add_text(lines, "via", origin.via());
  add_list(lines, "args", origin.arguments(), true);
  add_list(lines, "command", command.argv(), true);
  add_text(lines, command.directory_is_optional() ? "added-in" : "cwd", command.directory());
  add_text(lines, "url", as_typed(server.remote().url()));
  add_text(lines, "proxy", as_typed(server.remote().proxy()));
  add_text(lines, "ca", server.remote().ca());

  std::map<std::string, Lines> inputs;
  std::map<std::string, Lines> environment;
  std::map<std::string, Lines> headers;
  for (const auto& input : origin.inputs()) inputs[input.key()].push_back(input.value());
  for (const auto& [name, value] : server.has_origin() ? origin.environment() : command.environment())
    environment[name] = {value};
  for (const auto& header : server.has_origin() ? origin.headers() : server.remote().headers())
    headers[header.name()].push_back(header.value());
  add_pairs(lines, "inputs", inputs);
  add_pairs(lines, "env", environment);
  add_pairs(lines, "headers", headers);

  if (server.package().scripts_allowed()) lines.emplace_back("allow-scripts = true");
  if (server.has_remote()) return lines;
  if (server.grants().sandbox() != server.has_origin())
    lines.push_back(fmt::format("sandbox = {}", server.grants().sandbox()));
  add_list(lines, "read", server.grants().read());
  add_list(lines, "write", server.grants().write());
  if (!origin.inputs().empty() && names_its_paths(server) && server.grants().read().empty() &&
      server.grants().write().empty())
    lines.emplace_back("read = []");
  add_text(lines, "net", server.grants().net());
  return lines;
}

std::string write_configuration(const Configuration& configuration) {
  Lines top{fmt::format("format = {}", file_format)};
  Lines names;
  for (const auto& [name, at] : configuration.personal_secrets) names.push_back(name);
  add_list(top, "personal-secrets", names);
  std::string out = fmt::format("# An mcphub's configuration, for mcphub apply. Secrets stand in it by name.\n{}\n",
                                fmt::join(top, "\n"));
  add_section(out, "settings", assignments(configuration.settings));
  if (configuration.registries) out += configuration.registries->empty() ? "\n[registries]\n" : "";
  add_section(out, "registries", assignments(configuration.registries.value_or(Named<std::string>())));
  for (const auto& [name, user] : configuration.users) {
    Lines lines;
    add_text(lines, "role", user.value.admin() ? "admin" : "member");
    add_text(lines, "subject", user.value.subject());
    add_section(out, "users." + toml_key(name), lines);
  }
  Lines groups;
  for (const auto& [name, members] : configuration.groups) add_list(groups, toml_key(name), members.value);
  add_section(out, "groups", groups);
  for (const auto& [name, profile] : configuration.profiles) {
    Lines lines;
    add_list(lines, "targets", profile.value.targets());
    add_text(lines, "mode", profile.value.mode());
    add_section(out, "profiles." + name, lines);
  }
  for (const auto& [name, server] : configuration.servers) {
    Lines lines = lines_of(server.value);
    if (server.value.stopped()) lines.emplace_back("stopped = true");
    add_section(out, "servers." + name, lines);
    add_section(out, fmt::format("servers.{}.settings", name), assignments(server.value.settings()));
  }
  for (const At<policy::Rule>& rule : configuration.rules) add_section(out, "[rules]", rule_lines(rule.value.said()));
  return out;
}

std::string write_lock(const Lock& lock) {
  std::string out =
      fmt::format("# What mcphub apply installs, exactly. mcphub export writes this file.\nformat = {}\n", file_format);
  for (const auto& [name, entry] : lock.servers) {
    const install::Pin& pin = entry.value;
    Lines lines;
    for (const auto& [key, text] : {std::pair("source", &pin.source),
                                    {"package", &pin.package},
                                    {"version", &pin.version},
                                    {"integrity", &pin.integrity},
                                    {"manifest-version", &pin.manifest_version},
                                    {"manifest", &pin.manifest},
                                    {"requirements", &pin.requirements}})
      add_text(lines, key, *text);
    add_section(out, "servers." + name, lines);
    add_section(out, fmt::format("servers.{}.dependencies", name), assignments(pin.dependencies));
    add_section(out, fmt::format("servers.{}.definitions", name), assignments(pin.definitions));
  }
  return out;
}

}  // namespace mcphub::config
