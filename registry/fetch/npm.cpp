#include "registry/fetch/npm.h"

#include <fmt/format.h>

#include "common/base/loop.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/json_text.h"

namespace mcphub::registry {
namespace {

constexpr int max_error_lines = 8;

/// Without the tag, npm takes the newest version that this Node can run.
std::string argument_for(const NpmSpec& spec) {
  return spec.version == "latest" ? spec.name : spec.text();
}

process::Command npm_command(const NpmSpec& spec, const fs::path& directory, const FetchOptions& options,
                             bool resolve_only) {
  const bool is_locked = !options.dependencies.empty();
  process::Command command{{"npm", is_locked ? "ci" : "install", "--prefix", directory, "--global=false", "--save",
                            "--save-exact", "--package-lock", "--bin-links", "--omit=dev", "--no-audit", "--no-fund",
                            "--no-update-notifier", "--no-color", "--no-json", "--no-progress", "--loglevel=http",
                            // npm's own pauses would keep a user waiting 70 s to hear that the network is down.
                            "--fetch-retry-mintimeout=500", "--fetch-retry-maxtimeout=2000"},
                           options.environment,
                           directory};
  const bool runs_scripts = options.allow_scripts && !options.confine;
  command.argv.emplace_back(runs_scripts ? "--ignore-scripts=false" : "--ignore-scripts");
  // Fetching a git dependency runs its code, whatever --ignore-scripts says.
  // Before npm 11 only the other two keep it from that.
  if (!runs_scripts) {
    command.environment["npm_config_allow_git"] = "none";
    command.environment["npm_config_git"] = command.environment["npm_config_script_shell"] = "/bin/false";
  }
  if (resolve_only) command.argv.emplace_back("--package-lock-only");
  if (!is_locked) command.argv.insert(command.argv.end(), {"--", argument_for(spec)});
  return command;
}

Task<Result<>> run_npm(process::Command command, const FetchOptions& options) {
  int requests = 0;
  int error_lines = 0;
  auto read_line = [&](std::string_view line) -> std::string {
    if (line.starts_with("npm http")) options.progress(fmt::format("Downloading (request {})", ++requests), true);
    if (line.starts_with("npm info run")) options.progress("Running install scripts", true);
    for (std::string_view prefix : {"npm error ", "npm ERR! "}) {
      if (line.starts_with(prefix) && !line.contains("A complete log") && line.size() > prefix.size() + 4 &&
          !trim(line.substr(prefix.size())).starts_with("at ") && ++error_lines <= max_error_lines) {
        return std::string(line.substr(prefix.size()));
      }
    }
    return std::string(line.starts_with("npm ") || error_lines > 0 ? "" : line);
  };
  auto done = co_await run_tool(std::move(command), options.stop, read_line);
  if (done) co_return Result<>();
  if (done.error().code == ErrorCode::failed)
    done.error().hint = "check the package's name and version, the network, and npm config get registry";
  co_return fail(done.error());
}

Result<std::string> read_json(const fs::path& file) {
  auto text = read_file(file);
  if (!text) return text;
  erase_bom(*text);
  if (auto flaw = json::check(*text))
    return fail(ErrorCode::failed, file.filename().string() + " is not JSON", flaw->message);
  return std::string(trim(*text));
}

/// With a lock's entries, npm gets them as a lock of its own.
Result<> write_project(const NpmSpec& spec, const fs::path& directory, const FetchOptions& options) {
  if (options.dependencies.empty()) return write_file(directory / "package.json", "{\"private\":true}\n");
  const std::string wanted = json::Object{{spec.name, json::quote(spec.version)}}.text();
  std::string packages = fmt::format(R"("":{{"dependencies":{}}})", wanted);
  for (const auto& [path, entry] : options.dependencies) packages += fmt::format(",{}:{}", json::quote(path), entry);
  if (auto done =
          write_file(directory / "package.json", json::Object{{"private", "true"}, {"dependencies", wanted}}.text());
      !done)
    return done;
  return write_file(directory / "package-lock.json",
                    fmt::format(R"({{"lockfileVersion":3,"requires":true,"packages":{{{}}}}})", packages));
}

Result<FetchedPackage> inspect(const NpmSpec& spec, const std::string& named, const fs::path& directory,
                               bool resolve_only) {
  auto lock = read_json(directory / "package-lock.json");
  if (!lock) return fail(lock.error());
  const std::string_view packages = json::get(*lock, "packages");
  const json::Object entry(json::get(packages, "node_modules/" + spec.name));
  FetchedPackage package{entry.string("version"), entry.string("integrity")};
  // The version becomes the name of a folder.
  if (package.version.empty() || std::isdigit(static_cast<unsigned char>(package.version[0])) == 0 ||
      !parse_npm_spec("any@" + package.version)) {
    return fail(ErrorCode::failed, "npm recorded no version of " + spec.name);
  }
  for (const auto& member : json::members(packages))
    package.skipped_scripts |= json::get(member.value, "hasInstallScript") == "true";
  if (resolve_only) return package;

  auto manifest = read_json(directory / "node_modules" / spec.name / "package.json");
  if (!manifest) return fail(manifest.error());
  auto command = json::get(json::get(*manifest, "bin"), named).empty() ? choose_command(*manifest, spec.name) : named;
  if (!command) return fail(command.error());
  package.program = fs::path("node_modules/.bin") / *command;
  return package;
}

}  // namespace

Task<Result<FetchedPackage>> fetch_npm(NpmSpec spec, std::string command, fs::path directory, FetchOptions options,
                                       bool resolve_only) {
  auto ready = co_await offload([&] { return write_project(spec, directory, options); });
  if (ready) ready = co_await run_npm(npm_command(spec, directory, options, resolve_only), options);
  if (!ready && !options.dependencies.empty() &&
      (ready.error().cause.contains("EINTEGRITY") || ready.error().cause.contains("EUSAGE")))
    co_return fail(lock_mismatch(ready.error().cause));
  if (!ready) co_return fail(ready.error());
  auto package = co_await offload([&] { return inspect(spec, command, directory, resolve_only); });
  if (package && package->skipped_scripts && options.allow_scripts && options.confine && !resolve_only) {
    options.progress("Running install scripts", true);
    auto rebuild = options.confine({{"npm", "rebuild", "--ignore-scripts=false", "--no-update-notifier", "--no-color"},
                                    {{"PATH", options.environment["PATH"]}},
                                    directory});
    ready = rebuild ? co_await run_npm(std::move(*rebuild), options) : fail(rebuild.error());
    if (!ready)
      co_return fail(ErrorCode::failed, "its install scripts failed", ready.error().text(),
                     "they run in a sandbox, with no view of your files; --net widens its network");
  }
  if (package && options.allow_scripts) package->skipped_scripts = false;
  co_return package;
}

Task<bool> is_newest_on_npm(NpmSpec spec, std::string version, fs::path directory, FetchOptions options) {
  options.progress("Asking for " + spec.text(), true);
  const auto answer =
      co_await run_tool({{"npm", "view", "--prefix", directory, "--global=false", "--no-update-notifier", "--json",
                          "--fetch-retries=0", "--", argument_for(spec), "version", "versions"},
                         options.environment,
                         directory},
                        options.stop);
  const std::string_view facts = answer && !json::check(*answer) ? trim(*answer) : "";
  // An install passes over a tagged version that is deprecated or needs another Node, so the tag alone does not tell.
  auto releases = json::elements(json::get(facts, "versions"));
  std::erase_if(releases, [](std::string_view other) { return other.contains('-'); });
  const std::string_view highest = releases.empty() ? json::get(facts, "versions") : releases.back();
  co_return json::as_string(json::get(facts, "version")) == version&& json::as_string(highest) == version;
}

std::map<std::string, std::string> npm_dependencies(const fs::path& directory) {
  const std::string lock = read_json(directory / "package-lock.json").value_or("");
  std::map<std::string, std::string> entries;
  for (const auto& [path, value] : json::members(json::get(lock, "packages"))) {
    json::Object entry(value);
    // Where packages come from is each machine's own configuration.
    if (const std::string from = entry.string("resolved"); from.starts_with("http") && entry.has("integrity"))
      entry.take("resolved");
    for (const char* key : {"license", "funding", "deprecated"}) entry.take(key);
    if (path != R"("")") entries[*json::as_string(path)] = json::canonical(entry.text());
  }
  return entries;
}

}  // namespace mcphub::registry
