#include "registry/fetch/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <clocale>
#include <memory>
#include "common/base/listeners.h"
#include "common/base/text.h"
#include "common/base/units.h"

namespace mcphub::registry {
namespace {

bool stays_inside(const fs::path& path) {
  return path.is_relative() && std::ranges::count(path, fs::path("..")) == 0;
}

std::unexpected<Error> escapes(std::string_view entry) {
  return fail(ErrorCode::invalid, fmt::format("its entry '{}' would lead outside its folder", excerpt(entry)));
}

/// What a folder takes on disk. One short entry can imply hundreds.
constexpr size_t folder_size = 4096;

std::unexpected<Error> too_large(size_t limit) {
  return fail(ErrorCode::invalid, "unpacked, it is over the limit of " + format_size(limit) + " (max-bundle)", {},
              "raise the limit with mcphub config set max-bundle=SIZE");
}

std::unexpected<Error> damaged(archive* zip) {
  const char* reason = archive_error_string(zip);
  return fail(ErrorCode::invalid, "it is not a whole ZIP file", printable(reason != nullptr ? reason : ""));
}

Result<> write_entry(archive* zip, const fs::path& path, bool executable, size_t& left, size_t limit) {
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, executable ? 0755 : 0644));
  if (!file) return fail_system("could not create " + excerpt(path.filename().native()), errno);
  std::string buffer(65536, '\0');
  for (;;) {
    const la_ssize_t count = archive_read_data(zip, buffer.data(), buffer.size());
    if (count <= 0) return count == 0 ? Result<>() : damaged(zip);
    // What counts is what comes out, not what the entry says of itself.
    if (std::cmp_greater(count, left)) return too_large(limit);
    left -= count;
    if (auto written =
            write_all(file.get(), {buffer.data(), static_cast<size_t>(count)}, excerpt(path.filename().native()));
        !written)
      return written;
  }
}

/// Links are made after all files, so that nothing is written through one.
Result<> make_links(const std::vector<std::pair<fs::path, fs::path>>& links, const fs::path& directory) {
  std::error_code error;
  const fs::path root = fs::canonical(directory, error);
  auto is_inside = [&](const fs::path& path) {
    return stays_inside(fs::weakly_canonical(path, error).lexically_relative(root)) && !error;
  };
  for (const auto& [name, target] : links) {
    if (target.is_absolute() || !stays_inside((name.parent_path() / target).lexically_normal()))
      return escapes(name.native());
    if (symlink(target.c_str(), (root / name).c_str()) != 0)
      return fail_system("could not create " + excerpt(name.native()), errno);
  }
  // Each may look harmless, and lead out by way of another.
  for (const auto& [name, target] : links) {
    if (!is_inside(root / name.parent_path() / target)) return escapes(name.native());
  }
  return {};
}

}  // namespace

Result<> unpack_zip(const fs::path& file, const fs::path& directory, size_t limit) {
  // libarchive gives names in the thread's locale, and none at all if that cannot spell them.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  Finally restore([before = uselocale(utf8)] { uselocale(before); });
  const std::unique_ptr<archive, int (*)(archive*)> owner(archive_read_new(), archive_read_free);
  archive* zip = owner.get();
  archive_read_support_format_zip(zip);
  if (archive_read_open_filename(zip, file.c_str(), 65536) != ARCHIVE_OK) return damaged(zip);

  std::vector<std::pair<fs::path, fs::path>> links;
  size_t left = limit;
  archive_entry* entry = nullptr;
  for (size_t count = 1;; ++count) {
    const int status = archive_read_next_header(zip, &entry);
    if (status == ARCHIVE_EOF) return make_links(links, directory);
    if (status != ARCHIVE_OK || archive_entry_pathname(entry) == nullptr) return damaged(zip);
    if (count > max_archive_entries)
      return fail(ErrorCode::invalid, fmt::format("it has more than {} entries", max_archive_entries));
    std::string name = archive_entry_pathname(entry);
    std::ranges::replace(name, '\\', '/');
    if (!stays_inside(name)) return escapes(name);

    const fs::path path = directory / name;
    const bool is_folder = archive_entry_filetype(entry) == AE_IFDIR;
    fs::path folder = directory;
    for (const fs::path& part : is_folder ? fs::path(name) : fs::path(name).parent_path()) {
      std::error_code error;
      const bool is_made = fs::create_directory(folder /= part, error);
      if (error) return fail_system("could not create " + excerpt(name), error.value());
      if (!is_made) continue;
      if (left < folder_size) return too_large(limit);
      left -= folder_size;
    }
    if (const char* target = archive_entry_symlink(entry)) {
      links.emplace_back(name, target);
    } else if (!is_folder) {
      if (auto written = write_entry(zip, path, (archive_entry_perm(entry) & 0111U) != 0, left, limit); !written)
        return written;
    }
  }
}

}  // namespace mcphub::registry
