#include "registry/fetch/pypi.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/loop.h"
#include "common/base/text.h"

namespace mcphub::registry {
namespace {

const std::string lock_name = "mcphub-requirements.txt";

/// uv runs outside the directory, where a bundle's own configuration would decide where packages come from.
Task<Result<std::string>> run_uv(std::vector<std::string> words, const FetchOptions& options) {
  const bool may_build = words[0] == "pip" && options.allow_scripts;
  words.insert(words.begin(), {"uv", "--color=never", "--no-progress"});
  Result<process::Command> command = process::Command{std::move(words), options.environment};
  if (may_build && options.confine) command = options.confine(std::move(*command));
  if (!command) co_return fail(command.error());
  auto done = co_await run_tool(std::move(*command), options.stop, [&](std::string_view line) {
    options.progress(excerpt(trim(line), 70), true);
    return std::string(line);
  });
  if (!done && done.error().code == ErrorCode::failed) {
    done.error().hint = done.error().cause.contains("--no-build") || done.error().cause.contains("no usable wheels")
                            ? "it has to be built, which runs its code: if you trust it, add --allow-scripts"
                            : "check the package's name and version, the network, and uv's index settings";
  }
  co_return done;
}

std::vector<std::string> pip(std::string verb, const fs::path& directory, const fs::path& input,
                             const FetchOptions& options) {
  std::vector<std::string> words{"pip", std::move(verb), "--python", directory / environment_folder / "bin/python",
                                 input};
  if (!options.allow_scripts) words.emplace_back("--no-build");
  return words;
}

/// Makes the environment, and gives the pinned requirements.
Task<Result<std::string>> resolve(fs::path directory, fs::path input, std::string python, const FetchOptions& options) {
  // The folder is renamed once it is whole.
  std::vector<std::string> words{"venv", "--relocatable", "--no-project", directory / environment_folder};
  if (!python.empty()) words.push_back("--python=" + python);
  if (auto made = co_await run_uv(std::move(words), options); !made) co_return made;
  std::error_code unknown;
  options.on_interpreter(fs::read_symlink(directory / environment_folder / "bin/python", unknown));
  if (!options.requirements.empty()) co_return options.requirements;
  words = pip("compile", directory, input, options);
  words.insert(words.end(), {"--generate-hashes", "--no-header", "--no-annotate", "--no-sources"});
  co_return co_await run_uv(std::move(words), options);
}

Task<Result<>> install_pinned(fs::path directory, std::string pinned, const FetchOptions& options) {
  if (auto saved = co_await offload([&] { return write_file(directory / lock_name, pinned); }); !saved) co_return saved;
  auto words = pip("sync", directory, directory / lock_name, options);
  // A link into uv's cache would let the server change what other installs get.
  words.insert(words.end(), {"--link-mode=copy", "--allow-empty-requirements"});
  if (options.requirements.contains("--hash=")) words.emplace_back("--require-hashes");
  const auto done = co_await run_uv(std::move(words), options);
  if (!done && !options.requirements.empty() && to_lower(done.error().cause).contains("hash"))
    co_return fail(lock_mismatch(done.error().cause));
  co_return done ? Result<>() : fail(done.error());
}

std::vector<std::string> commands_of(const fs::path& environment, const std::string& project) {
  std::vector<std::string> commands;
  for (const fs::path& python : list_directory(environment / "lib")) {
    for (const fs::path& info : list_directory(python / "site-packages")) {
      const std::string name = info.filename();
      if (!name.ends_with(".dist-info") || normal_project_name(name.substr(0, name.find('-'))) != project) continue;
      // The record lists scripts and binaries alike.
      for (const std::string& line : split(read_file(info / "RECORD").value_or(""), '\n')) {
        const fs::path file = (info.parent_path() / line.substr(0, line.find(','))).lexically_normal();
        if (file.parent_path() == (environment / "bin").lexically_normal()) commands.push_back(file.filename());
      }
    }
  }
  return commands;
}

Result<std::string> choose_among(std::vector<std::string> commands, const std::string& project, const Launch& launch) {
  if (launch.is_module) return "python";
  for (const std::string& wanted : {normal_project_name(launch.program), project}) {
    if (auto found = std::ranges::find(commands, wanted, normal_project_name); found != commands.end()) return *found;
  }
  const std::string all = excerpt(fmt::format("{}", fmt::join(commands, ", ")));
  if (commands.empty()) return fail(ErrorCode::failed, "the package has no command to run");
  if (commands.size() > 1) std::erase_if(commands, [](const std::string& command) { return !command.contains("mcp"); });
  if (commands.size() == 1) return commands[0];
  return fail(ErrorCode::failed, "the package has several commands: " + all, {},
              fmt::format("choose one with mcphub add NAME -- uvx --from {} COMMAND", project));
}

}  // namespace

std::string normal_project_name(std::string_view name) {
  std::string normal;
  for (const char c : to_lower(name)) {
    const bool separates = c == '-' || c == '_' || c == '.';
    if (!separates || !normal.ends_with('-')) normal += separates ? '-' : c;
  }
  return normal;
}

Result<std::string> requirement_for(const store::v1::Package& package, const Launch& launch) {
  const std::string& name = package.name();
  const std::string& version = package.version();
  const bool is_file =
      name.ends_with(".whl") || name.ends_with(".zip") || name.contains(".tar") || name.ends_with(".tgz");
  if (!is_made_of(name, "._-") || name.starts_with('-') || name.starts_with('.') || is_file ||
      !is_made_of(version, ".+-!*<>=~,") || (!launch.extras.empty() && !is_made_of(launch.extras, "[],._-"))) {
    return fail(ErrorCode::invalid,
                fmt::format("'{}' is not the name of a Python package", excerpt(name + launch.extras + "@" + version)),
                {}, "write pypi:NAME or pypi:NAME@VERSION");
  }
  if (version == "latest") return name + launch.extras;
  return name + launch.extras + (std::string_view("<>=~!").contains(version[0]) ? "" : "==") + version;
}

Task<Result<FetchedPackage>> fetch_pypi(store::v1::Package package, Launch launch, fs::path directory,
                                        FetchOptions options, bool resolve_only) {
  const auto requirement = requirement_for(package, launch);
  if (!requirement) co_return fail(requirement.error());
  const fs::path input = directory / "requirements.in";
  if (auto saved = co_await offload([&] { return write_file(input, *requirement + "\n"); }); !saved)
    co_return fail(saved.error());
  auto pinned = co_await resolve(directory, input, launch.python, options);
  if (!pinned) co_return fail(pinned.error());

  const std::string project = normal_project_name(package.name());
  FetchedPackage fetched{.integrity = "sha256:" + hex(sha256(*pinned))};
  for (const std::string& line : split(*pinned, '\n')) {
    if (line.starts_with(project + "==")) fetched.version = split(line.substr(project.size() + 2), ' ').at(0);
  }
  if (fetched.version.empty()) co_return fail(ErrorCode::failed, "uv resolved no version of " + project);
  if (resolve_only) co_return fetched;

  if (auto installed = co_await install_pinned(directory, *pinned, options); !installed)
    co_return fail(installed.error());
  auto command = choose_among(co_await offload([&] { return commands_of(directory / environment_folder, project); }),
                              project, launch);
  if (!command) co_return fail(command.error());
  fetched.program = fs::path(environment_folder) / "bin" / *command;
  co_return fetched;
}

Task<Result<>> install_project(fs::path directory, FetchOptions options) {
  // Whatever the bundle brought under that name would be run by uv.
  if (auto cleared = co_await offload([&] { return remove_tree(directory / environment_folder); }); !cleared)
    co_return cleared;
  auto pinned = co_await resolve(directory, directory / "pyproject.toml", {}, options);
  if (!pinned) co_return fail(pinned.error());
  co_return co_await install_pinned(directory, *pinned, options);
}

std::string python_requirements(const fs::path& directory) {
  return read_file(directory / lock_name).value_or("");
}

}  // namespace mcphub::registry
