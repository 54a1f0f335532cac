#include "common/base/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace mcphub {

Descriptor::~Descriptor() {
  if (fd_ >= 0) close(fd_);
}

Result<std::string> read_to_end(int fd, const std::string& name) {
  std::string contents;
  std::array<char, 16384> buffer{};
  ssize_t count = 0;
  while ((count = read(fd, buffer.data(), buffer.size())) > 0) contents.append(buffer.data(), count);
  if (count < 0) return fail_system("could not read " + name, errno);
  return contents;
}

Result<std::string> read_file(const fs::path& path) {
  Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return fail_system("could not read " + path.string(), errno);
  return read_to_end(file.get(), path);
}

Result<> write_file(const fs::path& path, std::string_view contents) {
  std::string staged = path.string() + ".new";
  Descriptor file(open(staged.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600));
  Descriptor folder(open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  ssize_t count = file && folder ? 0 : -1;
  while (count >= 0 && !contents.empty() && (count = write(file.get(), contents.begin(), contents.size())) > 0) {
    contents.remove_prefix(count);
  }
  if (count < 0 || fsync(file.get()) != 0 || rename(staged.c_str(), path.c_str()) != 0 || fsync(folder.get()) != 0) {
    return fail_system("could not write " + path.string(), errno);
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

fs::path installed_file(std::string_view relative) {
  static const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  return prefix / relative;
}

}  // namespace mcphub
