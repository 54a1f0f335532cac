#include "common/process/mounts.h"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include "common/base/files.h"
#include "common/base/home.h"
#include "common/base/text.h"

namespace mcphub::process {
namespace {

/// Below a user's home. Where a host has a folder to itself, the whole of it holds its tokens.
constexpr std::array users_host_files{".claude.json",
                                      ".claude.json.backup",
                                      ".claude",
                                      ".cursor",
                                      ".config/Claude",
                                      ".config/Code",
                                      ".config/Code - Insiders",
                                      ".vscode-server",
                                      ".config/zed",
                                      ".config/opencode",
                                      ".config/devin",
                                      ".codex",
                                      ".gemini",
                                      ".kiro",
                                      ".codeium",
                                      ".cline",
                                      ".copilot"};

constexpr std::array projects_host_files{
    ".mcp.json",          ".cursor/mcp.json",      ".vscode/mcp.json", ".kiro/settings/mcp.json", ".zed/settings.json",
    ".codex/config.toml", ".gemini/settings.json", "opencode.json",    "opencode.jsonc"};

/// Root owns the machine's secrets too, so of /etc only these are shown.
constexpr std::array system_paths{"/usr",
                                  "/opt",
                                  "/bin",
                                  "/sbin",
                                  "/lib",
                                  "/lib32",
                                  "/lib64",
                                  "/nix/store",
                                  "/sys/devices/system/cpu",
                                  "/var/cache/fontconfig",
                                  "/etc/alternatives",
                                  "/etc/ld.so.cache",
                                  "/etc/passwd",
                                  "/etc/group",
                                  "/etc/localtime",
                                  "/etc/timezone",
                                  "/etc/os-release",
                                  "/etc/debian_version",
                                  "/etc/services",
                                  "/etc/protocols",
                                  "/etc/mime.types",
                                  "/etc/fonts",
                                  "/etc/ssl/certs",
                                  "/etc/ssl/openssl.cnf",
                                  "/etc/ca-certificates",
                                  "/etc/pki/tls/certs",
                                  "/etc/pki/ca-trust",
                                  "/etc/crypto-policies",
                                  "/etc/chromium",
                                  "/etc/chromium.d",
                                  "/etc/python3"};

/// The hub's files outside its home, where their links lead now. `more` is added first.
std::set<fs::path> files_elsewhere(const fs::path& more = {}) {
  static std::mutex mutex;
  static std::set<fs::path> files;
  const std::scoped_lock lock(mutex);
  if (!more.empty()) files.insert(more);
  std::set<fs::path> real;
  for (const fs::path& file : files) real.insert(real_path(file));
  return real;
}

bool lies_in_any(const fs::path& path, const std::set<fs::path>& folders) {
  return std::ranges::any_of(folders, [&](const fs::path& folder) { return lies_in(path, folder); });
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_link(const fs::path& path) {
  std::error_code ignored;
  return fs::is_symlink(path, ignored);
}

/// Those of a project that the folder is, or is the settings of, and as far as a short look finds them, in the projects
/// below it.
std::vector<fs::path> find_projects_host_files(const fs::path& top) {
  constexpr size_t most_folders = 300;
  std::vector<fs::path> found;
  std::deque<std::pair<fs::path, int>> folders{{top, 0}, {top.parent_path(), 2}, {top.parent_path().parent_path(), 2}};
  for (size_t at = 0; at < folders.size(); ++at) {
    const auto [folder, depth] = folders[at];
    for (const char* name : projects_host_files) {
      fs::path path = folder / name;
      if (access(path.c_str(), F_OK) == 0) {
        found.push_back(real_path(path));
      } else if (errno == EACCES) {
        // A server could close a folder until its next start, and then open it again.
        while (access(path.c_str(), F_OK) != 0 && path.has_filename()) path = path.parent_path();
        found.push_back(real_path(path));
      }
    }
    if (depth < 2 && is_folder(folder) && access(folder.c_str(), R_OK) != 0) found.push_back(folder);
    std::error_code error;
    size_t looks = 0;
    for (fs::directory_iterator entry(folder, error), end;
         depth < 2 && !error && entry != end && folders.size() < most_folders && ++looks < 2000;
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (std::error_code ignored; !name.starts_with('.') && name != "node_modules" && !entry->is_symlink(ignored) &&
                                   entry->is_directory(ignored))
        folders.emplace_back(entry->path(), depth + 1);
    }
  }
  return found;
}

}  // namespace

void forbid(const fs::path& file) {
  files_elsewhere(file);
}

fs::path real_path(const fs::path& path) {
  std::error_code error;
  const fs::path real = fs::weakly_canonical(path, error);
  return normal_path(error ? path : real);
}

bool lies_in(const fs::path& path, const fs::path& folder) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

Forbidden::Forbidden(const fs::path& hub_home, const std::set<fs::path>& user_homes) : hubs(files_elsewhere()) {
  hubs.insert(real_path(hub_home));
  for (const fs::path& home : user_homes) {
    if (!home.is_absolute()) continue;
    homes.insert(real_path(home));
    // Both where it is named and where a link leads.
    for (const char* name : users_host_files) host_files.insert({real_path(home) / name, real_path(home / name)});
  }
  const fs::path moved = environment_variable("XDG_CONFIG_HOME");
  for (const std::string_view name : users_host_files) {
    if (moved.is_absolute() && name.starts_with(".config/"))
      host_files.insert(real_path(moved / name.substr(name.find('/') + 1)));
  }
  for (const char* variable : {"CLAUDE_CONFIG_DIR", "CODEX_HOME"}) {
    if (const fs::path folder = environment_variable(variable); folder.is_absolute())
      host_files.insert(real_path(folder));
  }
}

Result<> Forbidden::check(const fs::path& grant) const {
  const fs::path real = real_path(grant);
  auto refuse = [&](const char* why) {
    return fail(ErrorCode::invalid, fmt::format("{} cannot be granted", excerpt(grant.native())), why);
  };
  if (lies_in_any(real, hubs)) return refuse("it is part of the hub's own state");
  if (real == "/" || lies_in(real, "/proc") || lies_in(real, "/sys") || real == "/dev")
    return refuse("it would undo the sandbox");
  if (lies_in_any(real, host_files) || std::ranges::any_of(projects_host_files, [&](const char* name) {
        return real.native().ends_with(std::string("/") + name);
      }))
    return refuse("it holds a host's MCP configuration");
  return {};
}

Mounts::Mounts(const Forbidden& forbidden) : forbidden_(forbidden) {
  for (const fs::path path : system_paths) {
    if (std::error_code ignored; path.parent_path() == "/" && is_link(path)) {
      put(path, Kind::link, fs::read_symlink(path, ignored));
    } else if (const fs::path real = real_path(path); path_exists(real)) {
      put(path, Kind::read, real);
      for (const fs::path& own : forbidden.hubs) hide(real, path, own);
      for (const fs::path& home : forbidden.homes) hide(real, path, home);
    }
  }
}

void Mounts::put(const fs::path& at, Kind kind, const fs::path& source) {
  if (auto [entry, is_new] = mounts_.try_emplace(at, kind, source); !is_new && entry->second.kind < kind)
    entry->second = {kind, source};
}

/// `real` is shown at `at`, and `hidden` may lie in it.
void Mounts::hide(const fs::path& real, const fs::path& at, const fs::path& hidden) {
  if (hidden == real || !lies_in(hidden, real) || !path_exists(hidden)) return;
  put(at / hidden.lexically_relative(real), is_folder(hidden) ? Kind::empty : Kind::shut_file);
}

const std::pair<const fs::path, Mounts::Mount>* Mounts::enclosing(const fs::path& path) const {
  for (fs::path at = path; at.has_filename(); at = at.parent_path()) {
    if (const auto found = mounts_.find(at); found != mounts_.end()) return &*found;
  }
  return nullptr;
}

/// Once all is placed, so that nothing is shown or made writable for the sake of a mask.
void Mounts::finish() {
  for (const fs::path& file : projects_files_) {
    if (is_shown(file)) put(file, is_folder(file) ? Kind::empty : Kind::shut_file);
  }
  // A mount point cannot be renamed. Any other folder could, and what it holds would be in the open at the next start.
  for (const auto& [masked, mount] : std::map(mounts_)) {
    if (mount.kind < Kind::shut_file) continue;
    for (fs::path between = masked.parent_path(); between.has_filename(); between = between.parent_path()) {
      const auto* outer = enclosing(between);
      if (outer != nullptr && outer->first != between && outer->second.kind == Kind::write)
        put(between, Kind::write, outer->second.source / between.lexically_relative(outer->first));
    }
  }
}

void Mounts::show(const fs::path& real, const fs::path& at, bool writable) {
  if (lies_in_any(real, forbidden_.hubs) || forbidden_.host_files.contains(real) || !path_exists(real)) return;
  if (std::ranges::none_of(forbidden_.host_files, [&](const fs::path& file) { return lies_in(file, real); })) {
    put(at, writable ? Kind::write : Kind::read, real);
    for (const fs::path& own : forbidden_.hubs) hide(real, at, own);
    return;
  }
  // Hosts replace their files, and make those that are missing, so no mask would hold: all else is shown one by one.
  put(at, Kind::folder);
  for (const fs::path& entry : list_directory(real)) {
    if (std::error_code ignored; is_link(entry)) {
      put(at / entry.filename(), Kind::link, fs::read_symlink(entry, ignored));
    } else if (!entry.filename().native().starts_with(".claude.json")) {
      show(entry, at / entry.filename(), writable);
    }
  }
}

bool Mounts::is_shown(const fs::path& path) const {
  const auto* outer = enclosing(path);
  return outer != nullptr && outer->second.kind != Kind::folder && outer->second.kind != Kind::empty;
}

void Mounts::grant(const fs::path& path, bool writable) {
  const fs::path real = real_path(path);
  if (!path_exists(real) || !forbidden_.check(real)) return;
  show(real, real, writable);
  for (const fs::path& file : find_projects_host_files(real)) {
    if (lies_in(file, real) && !lies_in_any(file, forbidden_.hubs)) projects_files_.insert(file);
  }
  if (const fs::path named = path.lexically_normal(); named != real && named != real / "") put(named, Kind::link, real);
}

void Mounts::add_own(const fs::path& path, bool writable) {
  const fs::path real = real_path(path);
  put(real, writable ? Kind::write : Kind::read, real);
  if (path != real) put(path, Kind::link, real);
}

void Mounts::add_program(fs::path program) {
  for (int links = 0; links < 8 && path_exists(program); ++links) {
    const fs::path folder = program.parent_path();
    const fs::path prefix = real_path(folder).parent_path();
    const bool is_shared = forbidden_.homes.contains(prefix) ||
                           (prefix.filename() == ".local" && forbidden_.homes.contains(prefix.parent_path()));
    if (!is_shown(real_path(folder)) && (folder.filename() == "bin" || folder.filename() == "shims") && prefix != "/") {
      for (const char* part : {"lib", "lib64", "bin", "libexec", "include", "share", "ssl", "shims", "versions",
                               "version", "plugins", "pyenv.d", "pyvenv.cfg"}) {
        if (!is_shared || std::string_view(part) == "lib") show(real_path(prefix / part), prefix / part, false);
      }
    }
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(program, not_a_link);
    const fs::path place = real_path(folder) / program.filename();
    if (!is_shown(place)) not_a_link ? show(place, place, false) : put(place, Kind::link, target);
    if (place != program) put(folder, Kind::link, real_path(folder));
    if (not_a_link) return;
    program = (real_path(folder) / target).lexically_normal();
  }
}

void Mounts::add_folder(const fs::path& path) {
  if (!is_shown(path) && path != "/") put(path, Kind::folder);
}

std::vector<std::string> Mounts::options() {
  finish();
  std::vector<std::string> words{"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--tmpfs", "/var/tmp"};
  // The kernel lets root write these for its uid alone.
  for (const char* path :
       {"/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi", "/proc/scsi"}) {
    if (getuid() == 0) words.insert(words.end(), {"--ro-bind-try", path, path});
  }
  std::vector<std::string> last;
  for (const auto& [at, mount] : mounts_) {
    // What lies below a link is shown where that leads, and a folder that is shown has its links already.
    bool is_below_link = false;
    for (fs::path above = at.parent_path(); above.has_filename(); above = above.parent_path())
      is_below_link = is_below_link || (mounts_.contains(above) && mounts_.at(above).kind == Kind::link);
    if (is_below_link || (mount.kind <= Kind::link && is_shown(at.parent_path()))) continue;
    switch (mount.kind) {
      case Kind::link: words.insert(words.end(), {"--symlink", mount.source, at}); break;
      case Kind::read: words.insert(words.end(), {"--ro-bind-try", mount.source, at}); break;
      case Kind::write: words.insert(words.end(), {"--bind-try", mount.source, at}); break;
      case Kind::shut_file: words.insert(words.end(), {"--ro-bind", "/dev/null", at}); break;
      case Kind::folder:
      case Kind::empty:
        if (at == "/tmp" || at == "/var/tmp") break;
        // Read-only, or what a server wrote there would be lost without a word.
        words.insert(words.end(), {"--tmpfs", at});
        last.insert(last.end(), {"--remount-ro", at});
    }
  }
  words.insert(words.end(), last.begin(), last.end());
  return words;
}

}  // namespace mcphub::process
