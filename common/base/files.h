#pragma once

#include <cstdint>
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

Result<std::string> read_to_end(int fd, const std::string& name, size_t limit = SIZE_MAX);
Result<> write_all(int fd, std::string_view bytes, const std::string& name);

/// A file of more than `limit` bytes is refused, and is read no further than that.
Result<std::string> read_file(const fs::path& path, size_t limit = SIZE_MAX);

/// Replaces the file durably, with mode 0600. After a crash it holds the old contents or the new.
Result<> write_file(const fs::path& path, std::string_view contents);

/// Makes the directory and its parents. The directory itself gets mode 0700.
Result<> make_private_directory(const fs::path& path);

/// Deletes a tree, read-only folders included. Links are not followed. A missing path is no error.
Result<> remove_tree(const fs::path& path);

/// What the directory holds; nothing if it cannot be read.
std::vector<fs::path> list_directory(const fs::path& path);

bool path_exists(const fs::path& path);

/// Without dot segments, and without a slash at its end. It looks at no file.
fs::path normal_path(const fs::path& path);

/// The normal path for one that a person typed: from `home` for a leading `~`, and else from `base` if it is relative.
fs::path typed_path(const std::string& text, const fs::path& base, const fs::path& home);

/// Whether the text is `.` or `..`, or begins with one of those and a slash.
bool is_plainly_relative(std::string_view text);

/// A path below the prefix that this program is installed under, such as `bin/mcphubd`.
fs::path installed_file(std::string_view relative);

}  // namespace mcphub
