#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "common/base/clock.h"
#include "common/base/text.h"
#include "common/mcp/json_text.h"
#include "daemon/backup/archive.h"
#include "daemon/backup/entries.h"
#include "mcphub/version.h"

namespace mcphub::backup {
namespace {

/// Servers write in their folders meanwhile, and could put a link in a folder's place. So all is opened through its
/// parent's descriptor.
class Packer {
 public:
  Packer(archive* out, std::stop_token stop) : out_(out), stop_(std::move(stop)) {}

  void add_text(const std::string& name, const std::string& text) {
    begin(name, {.st_mode = S_IFREG | 0600, .st_size = std::ssize(text)});
    write(text);
  }

  void add(int parent, const std::string& leaf, const std::string& name) {
    constexpr size_t longest_name = PATH_MAX - 512;
    struct stat facts{};
    if (has_failed || stop_.stop_requested() || fstatat(parent, leaf.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0) return;
    if (S_ISLNK(facts.st_mode)) {
      std::string target(PATH_MAX, '\0');
      target.resize(std::max<ssize_t>(readlinkat(parent, leaf.c_str(), target.data(), target.size()), 0));
      return target.empty() ? void() : begin(name, facts, target);
    }
    if (!S_ISREG(facts.st_mode) && !S_ISDIR(facts.st_mode)) return;
    const Descriptor opened(
        name.size() > longest_name ? -1 : openat(parent, leaf.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
    if (!opened || fstat(opened.get(), &facts) != 0) return errno == ENOENT ? void() : left_out.push_back(name);
    if (S_ISREG(facts.st_mode)) add_file(opened, name, facts);
    if (!S_ISDIR(facts.st_mode)) return;
    begin(name, facts);
    for (const fs::path& child : list_directory(fmt::format("/proc/self/fd/{}", opened.get())))
      add(opened.get(), child.filename(), fmt::format("{}/{}", name, child.filename().native()));
  }

  Sha256 checksum;
  std::vector<std::string> left_out;
  bool has_failed = false;

 private:
  /// One that changes meanwhile gets the size that it had.
  void add_file(const Descriptor& file, const std::string& name, const struct stat& facts) {
    begin(name, facts);
    for (size_t left = facts.st_size; left > 0 && !has_failed && !stop_.stop_requested();) {
      const size_t wanted = std::min(left, block_size);
      const ssize_t count = read(file.get(), block_.data(), wanted);
      if (count < 0 && (left_out.empty() || left_out.back() != name)) left_out.push_back(name);
      if (count <= 0) std::fill_n(block_.begin(), wanted, '\0');
      const size_t taken = count > 0 ? count : wanted;
      write({block_.data(), taken});
      left -= taken;
    }
  }

  void begin(const std::string& name, const struct stat& facts, const std::string& target = {}) {
    const std::unique_ptr<archive_entry, void (*)(archive_entry*)> entry(archive_entry_new(), archive_entry_free);
    archive_entry_set_pathname(entry.get(), name.c_str());
    archive_entry_set_mode(entry.get(), facts.st_mode & (S_IFMT | 0777U));
    archive_entry_set_size(entry.get(), S_ISREG(facts.st_mode) ? facts.st_size : 0);
    archive_entry_set_mtime(entry.get(), facts.st_mtim.tv_sec, 0);
    if (!target.empty()) archive_entry_set_symlink(entry.get(), target.c_str());
    add_header(checksum, entry.get());
    has_failed = has_failed || archive_write_header(out_, entry.get()) < ARCHIVE_WARN;
  }

  void write(std::string_view bytes) {
    checksum.add(bytes);
    has_failed = has_failed || archive_write_data(out_, bytes.begin(), bytes.size()) != std::ssize(bytes);
  }

  archive* out_;
  std::stop_token stop_;
  std::string block_ = std::string(block_size, '\0');
};

}  // namespace

Result<std::vector<std::string>> pack(const fs::path& file, const std::array<fs::path, 4>& sources,
                                      const std::stop_token& stop) {
  const Archive out(archive_write_new(), archive_write_free);
  archive_write_set_format_pax_restricted(out.get());
  archive_write_add_filter_gzip(out.get());
  // A file's name is any bytes.
  archive_write_set_options(out.get(), "hdrcharset=BINARY,compression-level=1");
  Packer packer(out.get(), stop);
  packer.has_failed = archive_write_open_filename(out.get(), file.c_str()) != ARCHIVE_OK;
  packer.add_text(manifest_name, json::Object{{"mcphubBackup", std::to_string(archive_format)},
                                              {"version", json::quote(version)},
                                              {"created", json::quote(format_time(unix_millis()))}}
                                     .text());
  for (size_t at = 0; at < folders.size(); ++at) {
    // An admin may have put one of these on another disk, with a link.
    std::error_code missing;
    packer.add(AT_FDCWD, fs::canonical(sources.at(at), missing), folders.at(at));
  }
  packer.add_text(checksum_name, hex(std::exchange(packer.checksum, {}).finish()));
  if (stop.stop_requested()) return fail(ErrorCode::cancelled, "the backup was cancelled");
  if (!packer.has_failed && archive_write_close(out.get()) == ARCHIVE_OK) return std::move(packer.left_out);
  const char* reason = archive_error_string(out.get());
  return fail(ErrorCode::failed, "the backup could not be packed", printable(reason != nullptr ? reason : ""),
              "it needs room in the hub's home");
}

}  // namespace mcphub::backup
