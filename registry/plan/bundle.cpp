#include <fmt/format.h>
#include <sys/utsname.h>
#include <algorithm>
#include <array>
#include "common/base/files.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/net/url.h"
#include "registry/fetch/npm.h"
#include "registry/fetch/pypi.h"
#include "registry/plan/draft.h"

namespace mcphub::registry {
namespace {

/// A manifest lists a bundle for each platform, and only their names tell them apart.
bool is_for_another_machine(const Option& option) {
  const std::string name =
      to_lower(option.identifier.substr(option.identifier.rfind('/') + 1) + " " + option.runtime_hint);
  utsname system{};
  uname(&system);
  const bool is_arm = std::string_view(system.machine) == "aarch64";
  return std::ranges::any_of(std::array{"darwin", "macos", "windows", "win32", ".exe", is_arm ? "amd64" : "arm64",
                                        is_arm ? "x86_64" : "aarch64"},
                             [&](const char* word) { return name.contains(word); });
}

/// Reads a bundle's `manifest.json`.
class BundleManifest {
 public:
  BundleManifest(Draft& draft, std::string_view text)
      : draft_(draft), text_(text), server_(json::get(text, "server")), inputs_(json::get(text, "user_config")) {}

  void read() {
    const auto platforms = json::elements(json::get_at(text_, {"compatibility", "platforms"}));
    if (!platforms.empty() && std::ranges::count(platforms, R"("linux")") == 0)
      return draft_.refuse("the bundle does not run on Linux");
    if (std::string version = scalar_text(json::get(text_, "version")); !version.empty())
      draft_.plan.server.mutable_package()->set_version(version);

    const std::string_view config = json::get(server_, "mcp_config");
    const std::string_view own = json::get_at(config, {"platform_overrides", "linux"});
    auto setting = [&](std::string_view key) { return json::get(json::get(own, key).empty() ? config : own, key); };
    const std::string entry = scalar_text(json::get(server_, "entry_point"));
    auto words = json::elements(setting("args"));
    if (json::get(server_, "type") == R"("uv")") {
      // The hub installs the project itself, so of `uv run ... ENTRY ARGS` only ARGS are left.
      draft_.need({"uv"}, how_to_get_uv);
      draft_.plan.launch.installs_project = true;
      draft_.add_word(fmt::format("{}/{}/bin/python", placeholder::package, environment_folder));
      draft_.add_word(in_bundle(entry));
      auto named =
          std::ranges::find_if(words, [&](std::string_view word) { return scalar_text(word).ends_with(entry); });
      words.erase(words.begin(), named == words.end() ? named : named + 1);
    } else {
      draft_.add_word(program(scalar_text(setting("command"))));
    }
    for (std::string_view quoted : words) {
      const std::string word = scalar_text(quoted);
      for (std::string& value : word == entry ? std::vector{in_bundle(word)} : substitute(word))
        draft_.add_word(std::move(value));
    }

    json::Object environment(json::get(config, "env"));
    for (const auto& [name, value] : json::members(json::get(own, "env")))
      environment.set(*json::as_string(name), std::string(value));
    for (const auto& variable : environment.members()) {
      const store::v1::Server& server = draft_.plan.server;
      if (server.command().environment().contains(variable.key) || server.origin().environment().contains(variable.key))
        continue;
      if (auto values = substitute(scalar_text(variable.value)); !values.empty())
        draft_.set_variable(variable.key, fmt::format("{}", fmt::join(values, ",")));
    }
  }

 private:
  std::string in_bundle(std::string_view path) {
    constexpr std::string_view root = "${__dirname}";
    std::string text(path.starts_with(root) ? "." + std::string(path.substr(root.size())) : path);
    for (std::string_view separator : {"${/}", "${pathSeparator}"}) {
      for (size_t at = 0; (at = text.find(separator, at)) != std::string::npos;)
        text.replace(at, separator.size(), "/");
    }
    const fs::path normal = fs::path(text).lexically_normal();
    if (normal.empty() || normal.is_absolute() || *normal.begin() == "..")
      draft_.refuse(fmt::format("the bundle's program '{}' is not inside it", excerpt(path)));
    return fmt::format("{}/{}", placeholder::package, literal(normal.native()));
  }

  std::string program(const std::string& command) {
    if (command.empty()) draft_.refuse("the bundle's manifest has no command");
    if (command == "node" || command == "npx") return draft_.need({command}, how_to_get_npm);
    if (command == "uv" || command == "uvx") return draft_.need({command}, how_to_get_uv);
    if (command == "python" || command == "python3")
      return draft_.need({"python3"}, "install Python: apt install python3");
    return in_bundle(command);
  }

  /// Several values if an input has several, and none if one is not set.
  std::vector<std::string> substitute(std::string_view text, bool with_inputs = true) {
    std::vector<std::string> results(1);
    while (!text.empty() && !results.empty() && !draft_.fault) {
      const size_t close = text.starts_with("${") ? text.substr(0, 256).find('}') : std::string_view::npos;
      const size_t length = close != std::string_view::npos ? close + 1 : std::min(text.find("${", 1), text.size());
      const std::pair piece(std::string(text.substr(0, length)), with_inputs);
      if (!values_.contains(piece)) values_[piece] = value_of(piece.first, with_inputs);
      const std::vector<std::string>& values = values_[piece];
      if (close != std::string_view::npos) draft_.charge(values);
      results.resize(values.empty() ? 0 : std::max(results.size(), values.size()), results.back());
      for (size_t i = 0; i < results.size(); ++i) results[i] += values[std::min(i, values.size() - 1)];
      text.remove_prefix(length);
    }
    return results;
  }

  std::vector<std::string> value_of(std::string_view piece, bool with_inputs) {
    static const std::map<std::string_view, std::string> known{
        {"${__dirname}", std::string(placeholder::package)},
        {"${HOME}", std::string(placeholder::home)},
        {"${DESKTOP}", fmt::format("{}/Desktop", placeholder::home)},
        {"${DOCUMENTS}", fmt::format("{}/Documents", placeholder::home)},
        {"${DOWNLOADS}", fmt::format("{}/Downloads", placeholder::home)},
        {"${pathSeparator}", "/"},
        {"${/}", "/"}};
    constexpr std::string_view start = "${user_config.";
    if (auto found = known.find(piece); found != known.end()) return {found->second};
    if (!piece.starts_with(start) || !piece.ends_with('}') || !with_inputs) return {literal(piece)};

    const std::string key(piece.substr(start.size(), piece.size() - start.size() - 1));
    const json::Object config(inputs_.get(key));
    const std::string type = config.string("type");
    auto defaults = json::elements(config.get("default"));
    if (!scalar_text(config.get("default")).empty()) defaults.push_back(config.get("default"));
    auto values = draft_.fill({.name = key,
                               .description = config.string(config.has("description") ? "description" : "title"),
                               .format = type == "directory" || type == "file" ? "filepath" : type,
                               .required = config.get("required") == "true" && defaults.empty(),
                               .secret = config.get("sensitive") == "true",
                               .repeated = config.get("multiple") == "true"});
    if (!values.empty()) {
      const auto number = json::as_number(values[0]);
      if (number && (number < json::as_number(config.get("min")) ||
                     *number > json::as_number(config.get("max")).value_or(*number)))
        draft_.refuse(fmt::format("the input {} must be from {} to {}", excerpt(key),
                                  config.has("min") ? config.get("min") : "any",
                                  config.has("max") ? config.get("max") : "any"));
      return values;
    }
    defaults.resize(std::min<size_t>(defaults.size(), 64));
    for (std::string_view preset : defaults)
      values.push_back(substitute(scalar_text(preset).substr(0, 4096), false).at(0));
    return values;
  }

  Draft& draft_;
  std::string_view text_;
  std::string_view server_;
  json::Object inputs_;
  std::map<std::pair<std::string, bool>, std::vector<std::string>> values_;
};

}  // namespace

void plan_bundle(Draft& draft) {
  const Option& option = draft.option;
  if (!draft.manifest.is_direct) {
    const auto url = net::parse_url(option.identifier);
    if (is_for_another_machine(option)) draft.refuse("its bundle is for another system than this");
    if (!url || (!url->is_secure() && !url->is_loopback())) draft.refuse("its bundle has no https URL");
    // Whose bundle it is would not be what its URL seems to say.
    if (const std::string lower = to_lower(option.identifier);
        lower.contains("/..") || lower.contains("%2e") || lower.contains('\\'))
      draft.refuse("its bundle's URL has dot segments");
    if (option.sha256.size() != 64 || option.sha256.find_first_not_of("0123456789abcdef") != std::string::npos)
      draft.refuse("it names no SHA-256 for its bundle, so the download could not be checked");
  }
  if (const std::string name = to_lower(option.identifier);
      !draft.manifest.is_direct && !name.contains(".mcpb") && !name.contains(".dxt") && !name.contains(".zip"))
    draft.plan.warnings.emplace_back("its download is not named like a bundle, and will be refused unless it is one");
  if (!option.sha256.empty()) draft.plan.server.mutable_package()->set_integrity("sha256:" + option.sha256);
  if (draft.circumstances.bundle_manifest.empty()) return;
  BundleManifest(draft, draft.circumstances.bundle_manifest).read();
  for (const Input& argument : option.arguments) draft.add_argument(argument);
}

}  // namespace mcphub::registry
