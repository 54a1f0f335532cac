#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"
#include "daemon/backup/archive.h"
#include "daemon/backup/entries.h"

namespace mcphub::backup {
namespace {

std::unexpected<Error> not_whole(std::string_view why) {
  return fail(ErrorCode::failed, "the backup is damaged", excerpt(why));
}

/// Nothing is written through a link: those are made last, and every entry lies in a folder that was made here.
class Unpacker {
 public:
  Unpacker(archive* in, fs::path directory) : in_(in), directory_(std::move(directory)) {}

  Result<std::string> run() {
    const std::string manifest = next() && name_ == manifest_name ? read_text() : "";
    const json::Object facts(json::check(manifest) ? "" : trim(manifest));
    const auto format = json::as_integer(facts.get("mcphubBackup"));
    if (!format) return fail(ErrorCode::failed, "it is not a backup of a hub");
    if (*format > archive_format)
      return fail(ErrorCode::failed, "the backup was made by a newer mcphub",
                  fmt::format("its format is {}, and this version reads format {}", *format, archive_format),
                  "upgrade mcphub");

    while (next() && name_ != checksum_name) {
      if (auto taken = take(); !taken) return fail(taken.error());
    }
    const std::string expected = hex(std::exchange(checksum_, {}).finish());
    if (name_ != checksum_name) return not_whole("it is cut short");
    if (read_text() != expected || next()) return not_whole("its checksum is wrong");
    for (const auto& [name, target] : links_) {
      if (symlink(target.c_str(), (directory_ / name).c_str()) != 0)
        return fail_system("could not create " + excerpt(name), errno);
    }
    for (const auto& [name, mode] : std::views::reverse(made_)) chmod((directory_ / name).c_str(), mode);
    return facts.string("created");
  }

 private:
  bool next() {
    name_.clear();
    const int status = archive_read_next_header(in_, &entry_);
    if ((status != ARCHIVE_OK && status != ARCHIVE_WARN) || archive_entry_pathname(entry_) == nullptr) return false;
    name_ = archive_entry_pathname(entry_);
    if (name_.ends_with('/')) name_.pop_back();
    if (name_ != checksum_name) add_header(checksum_, entry_);
    return true;
  }

  /// Empty at the entry's end. What cannot be read shows in the checksum.
  std::string_view read_block() {
    const std::string_view bytes(block_.data(),
                                 std::max<la_ssize_t>(archive_read_data(in_, block_.data(), block_.size()), 0));
    checksum_.add(bytes);
    return bytes;
  }

  std::string read_text() { return std::string(read_block()); }

  Result<> take() {
    const fs::path name = name_;
    const mode_t type = archive_entry_filetype(entry_);
    const mode_t mode = archive_entry_perm(entry_) & 0777U;
    const bool is_top = std::ranges::count(folders, name_) > 0 && type == AE_IFDIR;
    const bool may_link = name_.starts_with("packages/") || name_.starts_with("data/");
    if ((!is_top && !made_.contains(name.parent_path())) || name.filename() == ".." || name.filename() == "." ||
        (type != AE_IFDIR && type != AE_IFREG &&
         (type != AE_IFLNK || !may_link || archive_entry_symlink(entry_) == nullptr)))
      return not_whole(fmt::format("its entry '{}' would lead outside the hub's folders", name_));

    const fs::path path = directory_ / name;
    if (type == AE_IFLNK) links_[name_] = archive_entry_symlink(entry_);
    if (type == AE_IFDIR && mkdir(path.c_str(), 0700) != 0)
      return fail_system("could not create " + excerpt(name_), errno);
    if (type == AE_IFDIR) made_[name_] = is_top ? 0700 : mode;
    if (type != AE_IFREG) return {};
    const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file) return fail_system("could not create " + excerpt(name_), errno);
    for (std::string_view bytes; !(bytes = read_block()).empty();) {
      errno = ENOSPC;
      if (write(file.get(), bytes.begin(), bytes.size()) != std::ssize(bytes))
        return fail_system("could not write " + excerpt(name_), errno);
    }
    const std::array<timespec, 2> times{{{.tv_nsec = UTIME_OMIT}, {.tv_sec = archive_entry_mtime(entry_)}}};
    futimens(file.get(), times.data());
    fchmod(file.get(), mode);
    return {};
  }

  archive* in_;
  fs::path directory_;
  archive_entry* entry_ = nullptr;
  std::string name_;
  Sha256 checksum_;
  std::string block_ = std::string(block_size, '\0');
  std::map<std::string, mode_t> made_;
  std::map<std::string, std::string> links_;
};

}  // namespace

Result<std::string> unpack(const fs::path& file, const fs::path& directory) {
  const Descriptor source(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!source) return fail_system("it could not be read", errno);
  const Archive in(archive_read_new(), archive_read_free);
  archive_read_support_format_tar(in.get());
  archive_read_support_filter_gzip(in.get());
  if (archive_read_open_fd(in.get(), source.get(), block_size) != ARCHIVE_OK)
    return fail(ErrorCode::failed, "it is not a backup of a hub, or is cut short");
  return Unpacker(in.get(), directory).run();
}

}  // namespace mcphub::backup
