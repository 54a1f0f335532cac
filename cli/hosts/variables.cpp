#include "cli/hosts/variables.h"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include "common/base/credentials.h"
#include "common/base/home.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/process/command.h"

namespace mcphub::cli {
namespace {

constexpr size_t max_read_value = 1U << 20U;

size_t name_length(std::string_view text) {
  if (text.empty() || std::isdigit(static_cast<unsigned char>(text[0])) != 0) return 0;
  return std::ranges::find_if(text, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_'; }) - text.begin();
}

}  // namespace

fs::path resolved(const std::string& path, const fs::path& base) {
  return typed_path(path, base, user_directory());
}

std::string Variables::confide(std::string value) {
  // A shorter one would be found inside other words.
  if (value.size() >= 4) confidential.push_back(value);
  return value;
}

std::string Variables::from_environment(const std::string& name, const std::optional<std::string>& otherwise) {
  static const process::Environment environment = process::own_environment();
  const auto found = environment.find(name);
  if (otherwise && (found == environment.end() || found->second.empty())) return *otherwise;
  if (found == environment.end() || !json::is_utf8(found->second)) {
    fail_with(fmt::format("it needs the variable {}, which is not set here; set it, and import again", excerpt(name)));
    return {};
  }
  return names_credential(name) ? confide(found->second) : found->second;
}

std::string Variables::contents_of(const fs::path& path) {
  // A project's file chooses the path, and a pipe there would never answer.
  std::error_code ignored;
  auto text = fs::is_other(path, ignored) ? fail(ErrorCode::failed, path.string() + " is not a file")
                                          : read_file(path, max_read_value);
  if (text && !json::is_utf8(*text)) text = fail(ErrorCode::failed, path.string() + " is not UTF-8 text");
  if (!text) fail_with(text.error().text());
  return std::string(without_bom(text.value_or("")));
}

std::map<std::string, std::string> Variables::from_file(const fs::path& path) {
  std::map<std::string, std::string> values;
  const std::string text = contents_of(path);
  for (size_t at = 0; at < text.size(); at = std::min(text.find('\n', at), text.size()) + 1) {
    std::string_view line = trim(std::string_view(text).substr(at, text.find('\n', at) - at));
    if (line.starts_with("export ")) line = trim(line.substr(7));
    const size_t equals = line.find('=');
    if (line.starts_with('#') || equals == std::string_view::npos) continue;
    const std::string_view rest = trim(line.substr(equals + 1));
    std::string& value = values[std::string(trim(line.substr(0, equals)))] = trim(rest.substr(0, rest.find(" #")));
    if (!rest.starts_with('"') && !rest.starts_with('\'')) continue;
    // A value in quotes may go on for several lines.
    const size_t open = rest.begin() - text.data();
    const size_t close = text.find(rest[0], open + 1);
    if (close == std::string::npos) continue;
    value = text.substr(open + 1, close - open - 1);
    std::erase(value, '\r');
    for (size_t escape = 0; rest[0] == '"' && (escape = value.find("\\n", escape)) != std::string::npos;)
      value.replace(escape, 2, "\n");
    at = close;
  }
  return values;
}

std::optional<std::string> Variables::value_of(std::string_view inside, bool has_dollar) {
  const VariableSyntax& syntax = setting_.syntax;
  const std::string argument(inside.substr(inside.find(':') + 1));
  if (has_dollar ? syntax.editor : syntax.undollared) {
    if (inside.starts_with("env:")) return from_environment(argument);
    if (inside.starts_with("file:"))
      return confide(std::string(trim(contents_of(resolved(argument, setting_.folder)))));
  }
  if (has_dollar && syntax.editor) {
    if (inside == "userHome") return user_directory();
    if (inside == "pathSeparator" || inside == "/") return "/";
    if (inside == "workspaceFolder" || inside == "workspaceRoot" || inside == "workspaceFolderBasename") {
      if (setting_.project.empty()) fail_with(fmt::format("it uses ${{{}}}, and so needs --project DIR", inside));
      return inside.ends_with("Basename") ? setting_.project.filename() : setting_.project;
    }
    if (inside.starts_with("input:")) {
      const auto input = fault.empty() ? setting_.input(argument) : Input();
      if (!input) fail_with(input.error().text());
      return !input ? "" : input->is_secret || names_credential(argument) ? confide(input->value) : input->value;
    }
    if (inside.starts_with("command:") || inside.starts_with("config:") || inside.starts_with("workspaceFolder:"))
      fail_with(fmt::format("only its host can fill in ${{{}}}", excerpt(inside)));
  }
  const size_t length = name_length(inside);
  if (!has_dollar || !syntax.braced || length == 0) return std::nullopt;
  if (length == inside.size()) return from_environment(std::string(inside));
  if (inside.substr(length).starts_with(":-"))
    return from_environment(std::string(inside.substr(0, length)), std::string(inside.substr(length + 2)));
  return std::nullopt;
}

std::string Variables::fill(std::string_view text) {
  constexpr size_t longest_variable = 4096;
  std::string filled;
  while (!text.empty() && filled.size() <= max_read_value) {
    const bool has_dollar = text.starts_with('$');
    const std::string_view rest = text.substr(has_dollar ? 1 : 0);
    const size_t close = rest.starts_with('{') ? rest.substr(0, longest_variable).find('}') : std::string_view::npos;
    if (const auto value =
            close == std::string_view::npos ? std::nullopt : value_of(rest.substr(1, close - 1), has_dollar)) {
      filled += *value;
      text = rest.substr(close + 1);
    } else if (const size_t length = has_dollar && setting_.syntax.bare ? name_length(rest) : 0; length > 0) {
      filled += from_environment(std::string(rest.substr(0, length)));
      text = rest.substr(length);
    } else {
      filled += text[0];
      text.remove_prefix(1);
    }
  }
  if (!text.empty()) fail_with("one of its values is over the limit of 1MB");
  return filled;
}

}  // namespace mcphub::cli
