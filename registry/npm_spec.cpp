#include "registry/npm_spec.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/mcp/json_text.h"
#include "common/mcp/naming.h"

namespace mcphub::registry {
namespace {

bool consists_of(std::string_view text, std::string_view punctuation) {
  return is_made_of(text, punctuation) && text[0] != '.' && text[0] != '-';
}

std::string_view unscoped(std::string_view package) {
  return package.substr(package.find('/') + 1);
}

bool names_an_archive(std::string_view text) {
  const std::string lower = to_lower(text);
  return lower.ends_with(".tgz") || lower.ends_with(".tar") || lower.ends_with(".tar.gz");
}

}  // namespace

Result<NpmSpec> parse_npm_spec(std::string_view text) {
  const size_t at = text.find('@', 1);
  NpmSpec spec{std::string(text.substr(0, at))};
  if (at != std::string_view::npos) spec.version = text.substr(at + 1);
  const std::string_view name = spec.name;
  const bool scope_is_sound = name.starts_with('@')
                                  ? name.contains('/') && consists_of(name.substr(1, name.find('/') - 1), "._-")
                                  : !name.contains('/');
  if (scope_is_sound && name.size() <= 214 && consists_of(unscoped(name), "._-") &&
      consists_of(spec.version, ".+-_^~<>=*| ") && !names_an_archive(spec.version)) {
    return spec;
  }
  return fail(ErrorCode::invalid, fmt::format("'{}' is not the name of an npm package", excerpt(text)), {},
              "write npm:NAME, npm:@SCOPE/NAME, or either with @VERSION");
}

std::string server_name_for(std::string_view package) {
  const std::string scope = package.starts_with('@') ? mcp::to_server_name(package.substr(0, package.find('/'))) : "";
  std::vector<std::string> words = split(mcp::to_server_name(unscoped(package)), '-');
  std::erase_if(words, [](const std::string& word) { return word == "mcp" || word == "server"; });
  if (words.empty()) return scope.empty() ? mcp::to_server_name(package) : scope;
  return fmt::format("{}", fmt::join(words, "-"));
}

Result<std::string> choose_command(std::string_view package_json, std::string_view package) {
  const std::string_view bin = json::get(package_json, "bin");
  if (json::is_string(bin)) return std::string(unscoped(package));
  std::map<std::string_view, std::string> by_file;
  for (const auto& [quoted, file] : json::members(bin)) {
    // npm links a command under the last part of its name.
    std::string command = *json::as_string(quoted);
    command.erase(0, command.find_last_of("/\\:") + 1);
    if (command == unscoped(package)) return command;
    if (consists_of(command, "._-")) by_file.emplace(file, std::move(command));
  }
  std::vector<std::string> commands;
  std::vector<std::string> likely;
  for (const auto& [file, command] : by_file) {
    commands.push_back(command);
    if (command.contains("mcp")) likely.push_back(command);
  }
  if (commands.size() == 1) return commands[0];
  if (likely.size() == 1) return likely[0];
  if (commands.empty())
    return fail(ErrorCode::invalid, "the package has no command to run: its package.json has no bin");
  return fail(ErrorCode::invalid, fmt::format("the package has several commands: {}", fmt::join(commands, ", ")), {},
              fmt::format("choose one with mcphub add NAME -- npx -y -p {} COMMAND", package));
}

}  // namespace mcphub::registry
