#pragma once

#include <algorithm>
#include "common/base/files.h"

namespace mcphub::cli {

/// The CLI's own files in the home. Each is a message whose `format` is this.
inline constexpr uint32_t record_format = 1;

/// `remake` is the command that makes it anew. One of a newer format is refused.
template <class Record>
Result<Record> read_record(const fs::path& path, std::string_view remake) {
  const auto bytes = read_file(path);
  if (!bytes) return fail(bytes.error());
  Record record;
  if (!record.ParseFromString(*bytes) || record.format() == 0)
    return fail(ErrorCode::failed, path.string() + " is damaged", {},
                std::string("delete it, and run ").append(remake).append(" again"));
  if (record.format() > record_format)
    return fail(ErrorCode::failed, path.string() + " was written by a newer mcphub", {},
                "upgrade mcphub; nothing was changed");
  return record;
}

template <class Record>
Result<> write_record(const fs::path& path, Record record) {
  record.set_format(record_format);
  return write_file(path, record.SerializeAsString());
}

/// The folder's files with that ending, in order.
inline std::vector<fs::path> record_files(const fs::path& folder, std::string_view ending) {
  std::vector<fs::path> paths = list_directory(folder);
  std::erase_if(paths, [&](const fs::path& path) { return path.extension() != ending; });
  std::ranges::sort(paths);
  return paths;
}

}  // namespace mcphub::cli
