#include "common/base/home.h"
#include "common/base/start_hints.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

namespace mcphub {
namespace {

constexpr std::string_view lock_name = "hub.lock";

}  // namespace

Home Home::locate() {
  fs::path root = environment_variable("MCPHUB_HOME");
  if (root.empty()) {
    fs::path state = environment_variable("XDG_STATE_HOME");
    root = (state.is_absolute() ? state : user_directory() / ".local/state") / "mcphub";
  }
  std::error_code ignored;
  return Home(fs::absolute(root, ignored).lexically_normal());
}

Result<> Home::prepare() const {
  for (const fs::path& folder : {packages(), data(), cache(), audit()}) {
    if (list_directory(folder).empty() || path_exists(root_ / lock_name) || path_exists(store() / "FORMAT")) continue;
    return fail(ErrorCode::failed, root_.string() + " is not a hub's home",
                fmt::format("it already holds {}, which the hub would take for its own", folder.filename().string()),
                "set MCPHUB_HOME to a new directory");
  }
  return make_private_directory(root_);
}

Result<Descriptor> Home::claim() const {
  if (auto made = prepare(); !made) return fail(made.error());
  Descriptor file(open((root_ / lock_name).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) return fail_system("could not open " + (root_ / lock_name).string(), errno);
  struct flock lock = {.l_type = F_WRLCK};
  if (fcntl(file.get(), F_SETLK, &lock) == 0) return file;
  if (errno != EAGAIN && errno != EACCES) return fail_system("could not lock " + root_.string(), errno);
  return fail(ErrorCode::exists, "a hub is already running in " + root_.string(),
              fmt::format("its pid is {}", claimant()),
              fmt::format("stop it with {}, or give this one another MCPHUB_HOME", how_to_stop()));
}

int Home::claimant() const {
  Descriptor file(open((root_ / lock_name).c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock = {.l_type = F_WRLCK};
  if (!file || fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK) return 0;
  return lock.l_pid > 0 ? lock.l_pid : -1;  // It has no pid that is visible from another pid namespace.
}

Result<Home::SocketAddress> Home::socket_address() const {
  Descriptor folder(open(root_.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!folder) return fail_system("could not open " + root_.string(), errno);
  std::string target = fmt::format("unix:/proc/self/fd/{}/{}", folder.get(), socket().filename().string());
  return SocketAddress{std::move(folder), std::move(target)};
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

fs::path user_directory() {
  if (std::string home = environment_variable("HOME"); !home.empty()) return home;
  const passwd* account = getpwuid(geteuid());
  return account != nullptr ? account->pw_dir : "/";
}

std::string login_name() {
  const passwd* account = getpwuid(geteuid());
  return account != nullptr ? account->pw_name : "";
}

}  // namespace mcphub
