#include "common/base/files.h"
#include "common/base/units.h"

#include <fcntl.h>
#include <unistd.h>

#include <sys/stat.h>
#include <array>
#include <cerrno>

namespace mcphub {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Result<std::string> read_to_end(int fd, const std::string& name, size_t limit) {
  struct stat facts{};
  bool is_over = fstat(fd, &facts) == 0 && S_ISREG(facts.st_mode) && std::cmp_greater(facts.st_size, limit);
  std::string contents;
  std::array<char, 16384> buffer{};
  ssize_t count = 0;
  while (!is_over && (count = read(fd, buffer.data(), buffer.size())) > 0)
    is_over = contents.append(buffer.data(), count).size() > limit;
  if (is_over) return fail(ErrorCode::failed, name + " is over the limit of " + format_size(limit));
  if (count < 0) return fail_system("could not read " + name, errno);
  return contents;
}

Result<> write_all(int fd, std::string_view bytes, const std::string& name) {
  for (ssize_t count = 0; !bytes.empty(); bytes.remove_prefix(count)) {
    count = write(fd, bytes.begin(), bytes.size());
    if (count < 0) return fail_system("could not write " + name, errno);
  }
  return {};
}

Result<std::string> read_file(const fs::path& path, size_t limit) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return fail_system("could not read " + path.string(), errno);
  return read_to_end(file.get(), path, limit);
}

Result<> write_file(const fs::path& path, std::string_view contents) {
  // Not a name that a person may have given to a file beside it.
  const fs::path staged = path.parent_path() / ("." + path.filename().string() + ".mcphub-new");
  Descriptor file(open(staged.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  Descriptor folder(open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (!file || !folder || !write_all(file.get(), contents, path) || fsync(file.get()) != 0 ||
      rename(staged.c_str(), path.c_str()) != 0 || fsync(folder.get()) != 0) {
    const int fault = errno;
    unlink(staged.c_str());
    return fail_system("could not write " + path.string(), fault);
  }
  return {};
}

Result<> make_private_directory(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) fs::permissions(path, fs::perms::owner_all, error);
  if (error) return fail_system("could not create " + path.string(), error.value());
  return {};
}

Result<> remove_tree(const fs::path& path) {
  std::error_code error;
  std::vector<fs::path> folders{path};
  while (!folders.empty()) {
    fs::path folder = std::move(folders.back());
    folders.pop_back();
    if (!fs::is_directory(fs::symlink_status(folder, error))) continue;
    fs::permissions(folder, fs::perms::owner_all, fs::perm_options::add, error);
    for (fs::path& entry : list_directory(folder)) folders.push_back(std::move(entry));
  }
  fs::remove_all(path, error);
  if (error) return fail_system("could not delete " + path.string(), error.value());
  return {};
}

std::vector<fs::path> list_directory(const fs::path& path) {
  std::vector<fs::path> entries;
  std::error_code error;
  for (fs::directory_iterator at(path, error); !error && at != fs::directory_iterator(); at.increment(error)) {
    entries.push_back(at->path());
  }
  return entries;
}

bool path_exists(const fs::path& path) {
  return access(path.c_str(), F_OK) == 0;
}

fs::path normal_path(const fs::path& path) {
  const fs::path normal = path.lexically_normal();
  return normal.has_filename() ? normal : normal.parent_path();
}

fs::path typed_path(const std::string& text, const fs::path& base, const fs::path& home) {
  return normal_path(text == "~" || text.starts_with("~/") ? home / ("." + text.substr(1)) : base / text);
}

bool is_plainly_relative(std::string_view text) {
  return text == "." || text == ".." || text.starts_with("./") || text.starts_with("../");
}

fs::path installed_file(std::string_view relative) {
  static const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  return prefix / relative;
}

}  // namespace mcphub
