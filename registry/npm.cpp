#include "registry/npm.h"

#include <fmt/format.h>

#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"
#include "common/mcp/line_framer.h"
#include "common/process/child.h"
#include "common/process/launch.h"

namespace mcphub::registry {
namespace {

constexpr Duration max_install_time = 30min;
constexpr size_t max_error_lines = 8;

process::Command npm_command(const NpmSpec& spec, const fs::path& directory, const FetchOptions& options,
                             bool resolve_only) {
  process::Command command{{"npm", "install", "--prefix", directory, "--global=false", "--save", "--save-exact",
                            "--package-lock", "--bin-links", "--omit=dev", "--no-audit", "--no-fund",
                            "--no-update-notifier", "--no-color", "--no-json", "--no-progress", "--loglevel=http",
                            // npm's own pauses would keep a user waiting 70 s to hear that the network is down.
                            "--fetch-retry-mintimeout=500", "--fetch-retry-maxtimeout=2000"},
                           options.environment,
                           directory};
  command.argv.emplace_back(options.allow_scripts ? "--ignore-scripts=false" : "--ignore-scripts");
  // Fetching a git dependency runs its code, whatever --ignore-scripts says.
  if (!options.allow_scripts) command.environment["npm_config_allow_git"] = "none";
  if (resolve_only) command.argv.emplace_back("--package-lock-only");
  command.argv.insert(command.argv.end(), {"--", spec.text()});
  return command;
}

Task<Result<>> run_npm(process::Command command, const FetchOptions& options) {
  std::vector<std::string> errors;
  std::string last_line;
  int requests = 0;
  mcp::LineFramer lines([&](std::string_view line, bool /*too_long*/) {
    if (line.starts_with("npm http"))
      return options.progress(fmt::format("Downloading ({} requests)", ++requests), true);
    if (line.starts_with("npm info run")) return options.progress("Running install scripts", true);
    if (!trim(line).empty()) last_line = excerpt(line, 300);
    for (std::string_view prefix : {"npm error ", "npm ERR! "}) {
      if (line.starts_with(prefix) && errors.size() < max_error_lines && !line.contains("A complete log") &&
          line.size() > prefix.size() + 4 && !trim(line.substr(prefix.size())).starts_with("at ")) {
        errors.push_back(excerpt(line.substr(prefix.size()), 300));
      }
    }
  });
  auto status = co_await process::run_to_end(std::move(command),
                                             {.on_stderr = [&](std::string_view bytes) { lines.feed(bytes, 4096); }},
                                             Clock::now() + max_install_time, options.stop);
  if (!status && status.error().code == ErrorCode::not_found)
    status.error().hint = "install Node.js and npm: apt install nodejs npm";
  if (!status) co_return fail(status.error());
  if (*status == 0) co_return Result<>();
  lines.finish();
  co_return fail(ErrorCode::failed, "npm " + process::describe_exit(*status),
                 errors.empty() ? last_line : fmt::format("{}", fmt::join(errors, "\n")),
                 "check the package's name and version, the network, and npm config get registry");
}

Result<std::string> read_json(const fs::path& file) {
  auto text = read_file(file);
  if (!text) return text;
  if (text->starts_with("\xEF\xBB\xBF")) text->erase(0, 3);
  if (auto flaw = json::check(*text))
    return fail(ErrorCode::failed, file.filename().string() + " is not JSON", flaw->message);
  return std::string(trim(*text));
}

Result<FetchedPackage> inspect(const NpmSpec& spec, const fs::path& directory, bool resolve_only) {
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
  auto command = choose_command(*manifest, spec.name);
  if (!command) return fail(command.error());
  package.program = fs::path("node_modules/.bin") / *command;
  return package;
}

}  // namespace

Task<Result<FetchedPackage>> fetch_npm(NpmSpec spec, fs::path directory, FetchOptions options, bool resolve_only) {
  auto ready = co_await offload([&] { return write_file(directory / "package.json", "{\"private\":true}\n"); });
  if (ready) ready = co_await run_npm(npm_command(spec, directory, options, resolve_only), options);
  if (!ready) co_return fail(ready.error());
  auto package = co_await offload([&] { return inspect(spec, directory, resolve_only); });
  if (package && options.allow_scripts) package->skipped_scripts = false;
  co_return package;
}

}  // namespace mcphub::registry
