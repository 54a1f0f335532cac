#include "common/process/confinement.h"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <fstream>
#include "common/base/text.h"
#include "common/process/child.h"
#include "common/process/launch.h"
#include "common/process/net_grant.h"
#include "common/process/sandbox/protocol.h"

namespace mcphub::process {
namespace {

Error no_sandbox(std::string cause, std::string_view remedy) {
  return {ErrorCode::failed, "no sandbox can be made here", std::move(cause),
          fmt::format("{}; or, to run it with all your rights, use --no-sandbox", remedy)};
}

/// Never from the server's own PATH, for these run outside the sandbox.
Result<fs::path> find_tool(const std::string& name, std::string_view package) {
  auto found = find_program({{name}, {{"PATH", search_path({}) + ":/usr/sbin:/sbin"}}});
  if (found) return found;
  return fail(
      no_sandbox(fmt::format("{} ({}) is not installed", package, name), fmt::format("run apt install {}", package)));
}

/// The name or the path of what runs a script. Empty for any other file.
std::string interpreter_of(const fs::path& program) {
  std::string start(256, '\0');
  if (std::error_code ignored; fs::is_regular_file(program, ignored))
    std::ifstream(program).read(start.data(), std::ssize(start));
  if (!start.starts_with("#!")) return {};
  std::vector<std::string> words = split(start.substr(2, start.find_first_of(std::string_view("\n\0", 2)) - 2), ' ');
  std::erase_if(words, [](const std::string& word) {
    return word.ends_with("/env") || word.starts_with('-') || word.contains('=');
  });
  return words.empty() ? "" : words[0];
}

bool is_runtime(const fs::path& program) {
  const std::string name = program.filename();
  return name == "node" || name == "bun" || name == "deno" || name.starts_with("python");
}

/// A program that the server brought or may rewrite chooses its own links and its interpreter, so these may show
/// nothing but a runtime.
void add_runtime(Mounts& mounts, const Command& command, const fs::path& program, const Confinement& confinement) {
  auto add_named = [&](const std::string& name) {
    if (const auto found = find_program({{name}, command.environment})) mounts.add_program(*found);
  };
  auto holds_it = [&](const fs::path& folder) {
    return !folder.empty() &&
           (lies_in(program, folder) || lies_in(real_path(program.parent_path()), real_path(folder)));
  };
  const bool is_packages = holds_it(confinement.package);
  const bool is_servers = is_packages || holds_it(confinement.data) || std::ranges::any_of(confinement.write, holds_it);
  if (const fs::path real = real_path(program);
      !is_servers || (!is_packages && is_runtime(real) && access(real.c_str(), X_OK) == 0))
    mounts.add_program(program);
  const fs::path interpreter = interpreter_of(program);
  if (!interpreter.empty() && (is_runtime(interpreter) || !is_servers))
    add_named(is_servers ? interpreter.filename() : interpreter);
  if (program.filename() == "npx" || program.filename() == "npm") add_named("node");
}

}  // namespace

Result<Command> confine(Command command, const Confinement& confinement) {
  const auto grant = NetGrant::parse(confinement.net);
  if (!grant) return fail(grant.error());
  const auto program = find_program(command);
  const auto bubblewrap = program ? find_tool("bwrap", "bubblewrap") : program;
  const auto nft = !bubblewrap ? bubblewrap : grant->entries.empty() ? "-" : find_tool("nft", "nftables");
  if (!nft) return fail(nft.error());

  Mounts mounts(confinement.forbidden);
  if (!confinement.package.empty()) mounts.add_own(confinement.package, false);
  if (!confinement.data.empty()) mounts.add_own(confinement.data, true);
  for (const fs::path& path : confinement.write) mounts.grant(path, true);
  for (const fs::path& path : confinement.read) mounts.grant(path, false);
  add_runtime(mounts, command, program->lexically_normal(), confinement);
  for (const fs::path& runtime : confinement.runtimes) mounts.add_program(runtime);
  mounts.add_folder(real_path(command.directory));

  Command outer{{installed_file("libexec/mcphub/mcp-sandbox"), confinement.net.empty() ? "public" : confinement.net,
                 std::to_string(confinement.listening_port), *nft, *bubblewrap, "--unshare-pid", "--unshare-ipc",
                 "--unshare-uts", "--unshare-cgroup-try", "--cap-drop", "ALL", "--new-session"}};
  std::vector<std::string>& words = outer.argv;
  std::ranges::move(mounts.options(), std::back_inserter(words));
  for (const char* file : {"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"}) {
    if (grant->is_host) words.insert(words.end(), {"--ro-bind-try", file, file});
  }
  words.insert(words.end(), {"--chdir", real_path(command.directory), "--"});
  if (confinement.max_memory > 0 || confinement.max_processes > 0) {
    words.emplace_back("/usr/bin/prlimit");
    if (confinement.max_memory > 0) words.push_back(fmt::format("--data={}", confinement.max_memory));
    if (confinement.max_processes > 0) words.push_back(fmt::format("--nproc={}", confinement.max_processes));
  }
  words.push_back(program->lexically_normal());
  words.insert(words.end(), command.argv.begin() + 1, command.argv.end());
  for (auto& [name, value] : command.environment)
    outer.environment[std::string(sandbox::variable_prefix) + name] = std::move(value);
  return outer;
}

Task<Result<>> try_sandbox(Forbidden forbidden, std::string net, std::stop_token stop) {
  auto command =
      confine({{"true"}, {{"PATH", "/usr/bin:/bin"}}}, {.forbidden = std::move(forbidden), .net = std::move(net)});
  if (!command) co_return fail(command.error());
  std::string errors;
  const auto status = co_await run_to_end(
      std::move(*command), {.on_stderr = [&](std::string_view bytes) { errors += errors.size() < 4096 ? bytes : ""; }},
      Clock::now() + 30s, std::move(stop));
  if (!status) co_return fail(status.error());
  if (*status == 0) co_return Result<>();
  const bool is_apparmor =
      read_file("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").value_or("").starts_with('1');
  co_return fail(no_sandbox(
      errors.empty() ? "bwrap " + describe_exit(*status) : excerpt(trim(errors), 600),
      is_apparmor
          ? "AppArmor keeps programs from making user namespaces here: give mcp-sandbox a profile that allows userns"
          : "it needs user namespaces, which some containers and kernels do not allow"));
}

std::optional<std::string> refusal_in(std::string_view line) {
  // The command shares the pipe, and may have begun a line. It could write such a report too, and as well try for real.
  const size_t at = line.find(sandbox::refusal_prefix);
  if (at == std::string_view::npos) return std::nullopt;
  const std::string destination(trim(line.substr(at + sandbox::refusal_prefix.size())));
  const auto grant = NetGrant::parse(destination);
  const bool is_one = grant && is_made_of(destination, "._-:") && destination.size() < 260 &&
                      grant->entries.size() == 1 && grant->entries[0].host != "*";
  return is_one ? std::optional(destination) : std::nullopt;
}

}  // namespace mcphub::process
