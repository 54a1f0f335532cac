#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/base/result.h"

namespace mcphub {

namespace fs = std::filesystem;

/// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(other.release()) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int release() { return std::exchange(fd_, -1); }

 private:
  int fd_;
};

Result<std::string> read_to_end(int fd, const std::string& name);
Result<std::string> read_file(const fs::path& path);

/// Replaces the file durably, with mode 0600. After a crash it holds the old contents or the new.
Result<> write_file(const fs::path& path, std::string_view contents);

/// Makes the directory and its parents. The directory itself gets mode 0700.
Result<> make_private_directory(const fs::path& path);

/// Deletes a tree, read-only folders included. Links are not followed. A missing path is no error.
Result<> remove_tree(const fs::path& path);

/// What the directory holds; nothing if it cannot be read.
std::vector<fs::path> list_directory(const fs::path& path);

bool path_exists(const fs::path& path);

/// A path below the prefix that this program is installed under, such as `bin/mcphubd`.
fs::path installed_file(std::string_view relative);

}  // namespace mcphub
