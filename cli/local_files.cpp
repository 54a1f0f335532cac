#include "cli/local_files.h"

#include <fmt/format.h>
#include "common/base/units.h"

namespace mcphub::cli {

Result<std::string> read_limited(const fs::path& file, size_t limit) {
  std::error_code unknown;
  if (const uintmax_t size = fs::file_size(file, unknown); !unknown && size > limit)
    return fail(ErrorCode::failed, fmt::format("{} is over the limit of {}", file.string(), format_size(limit)));
  return read_file(file);
}

}  // namespace mcphub::cli
