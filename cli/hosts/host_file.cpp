#include "cli/hosts/host_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <algorithm>
#include <array>
#include "common/base/clock.h"
#include "common/base/crypto.h"
#include "common/base/listeners.h"

namespace mcphub::cli {
namespace {

constexpr size_t max_host_file = 64U << 20U;
constexpr size_t backups_kept = 10;

/// Also where the last link leads to nothing yet.
fs::path follow_links(fs::path path) {
  constexpr int max_links = 40;
  std::error_code error;
  for (int links = 0; links < max_links && fs::is_symlink(path, error); ++links)
    path = path.parent_path() / fs::read_symlink(path, error);
  const fs::path real = fs::weakly_canonical(path, error);
  return error ? path : real;
}

Result<std::optional<std::string>> read_if_present(const fs::path& path) {
  struct stat facts{};
  if (stat(path.c_str(), &facts) != 0) {
    if (errno == ENOENT) return std::nullopt;
    return fail_system("could not read " + path.string(), errno);
  }
  if (!S_ISREG(facts.st_mode)) return fail(ErrorCode::failed, path.string() + " is not a file");
  return read_file(path, max_host_file);
}

Result<fs::path> keep_backup(const Home& home, const fs::path& path, std::string_view bytes) {
  const fs::path folder = home.root() / "hosts/backups" / hex(sha256(path.native())).substr(0, 12);
  std::string time = format_time(unix_millis());
  std::erase(time, ':');
  fs::path backup = folder / (time + "-" + path.filename().string());
  auto done = make_private_directory(folder);
  if (done) done = write_file(backup, bytes);
  if (!done) return fail(done.error());
  std::vector<fs::path> all = list_directory(folder);
  std::ranges::sort(all, std::greater());
  for (size_t at = backups_kept; at < all.size(); ++at) unlink(all[at].c_str());
  return backup;
}

/// Gives the new file the owner, the mode and the access list of the old.
bool copy_rights(const fs::path& from, const fs::path& to) {
  constexpr const char* access_list = "system.posix_acl_access";
  struct stat facts{};
  std::array<char, 4096> list{};
  const ssize_t size = getxattr(from.c_str(), access_list, list.data(), list.size());
  return stat(from.c_str(), &facts) == 0 && chown(to.c_str(), facts.st_uid, facts.st_gid) == 0 &&
         chmod(to.c_str(), facts.st_mode & 07777U) == 0 &&
         (size <= 0 || setxattr(to.c_str(), access_list, list.data(), size, 0) == 0);
}

}  // namespace

Result<HostFile> HostFile::read(const fs::path& path) {
  auto bytes = read_if_present(path);
  auto document = bytes ? Document::parse(path, bytes->value_or("")) : fail(bytes.error());
  if (!document) return fail(document.error());
  return HostFile{path, follow_links(path), std::move(*bytes), std::move(*document)};
}

std::vector<fs::path> HostFile::missing_folders() const {
  std::vector<fs::path> missing;
  for (fs::path folder = target.parent_path(); !path_exists(folder) && folder.has_filename();
       folder = folder.parent_path())
    missing.push_back(folder);
  return missing;
}

Result<> HostFile::check_writable() const {
  const std::vector<fs::path> missing = missing_folders();
  const fs::path folder = (missing.empty() ? target : missing.back()).parent_path();
  std::error_code ignored;
  const bool is_sealed =
      bytes && ((fs::status(target, ignored).permissions() & fs::perms::owner_write) == fs::perms::none ||
                access(target.c_str(), W_OK) != 0);
  if (!is_sealed && access(folder.c_str(), W_OK) == 0) return {};
  return fail(ErrorCode::failed, fmt::format("{} is read-only", (is_sealed ? target : folder).string()), {},
              "make it writable, or see with --dry-run what to change by hand");
}

Result<fs::path> HostFile::save(const Home& home, const std::optional<std::string>& contents, fs::perms mode) const {
  if (auto writable = check_writable(); !writable) return fail(writable.error());
  auto backup = bytes ? keep_backup(home, path, *bytes) : fs::path();
  if (!backup) return backup;
  std::error_code error;
  fs::create_directories(target.parent_path(), error);
  const fs::path staged = target.parent_path() / (".mcphub-" + hex(random_bytes(8)));
  const Finally tidy([&] { unlink(staged.c_str()); });
  if (contents) {
    if (auto written = write_file(staged, *contents); !written)
      return fail(ErrorCode::failed, "could not write " + path.string(), written.error().cause);
    if (bytes ? !copy_rights(target, staged) : chmod(staged.c_str(), static_cast<mode_t>(mode)) != 0)
      return fail_system("could not keep the owner and mode of " + path.string(), errno);
  }
  if (const auto now = read_if_present(target); !now || *now != bytes)
    return fail(ErrorCode::conflict, path.string() + " was changed meanwhile, and so was left as it is", {},
                "run the command again");
  if ((contents ? rename(staged.c_str(), target.c_str()) : unlink(target.c_str())) != 0)
    return fail_system("could not write " + path.string(), errno);
  return backup;
}

Result<Descriptor> lock_host_files(const Home& home) {
  auto done = home.prepare();
  if (done) done = make_private_directory(home.root() / "hosts");
  if (!done) return fail(done.error());
  Descriptor folder(open((home.root() / "hosts").c_str(), O_RDONLY | O_CLOEXEC));
  if (!folder || flock(folder.get(), LOCK_EX) != 0)
    return fail_system("could not lock " + (home.root() / "hosts").string(), errno);
  return folder;
}

}  // namespace mcphub::cli
