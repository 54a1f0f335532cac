#include <gtest/gtest.h>

#include <algorithm>

#include "common/base/files.h"
#include "common/base/text.h"

namespace mcphub {
namespace {

/// A folder may include only from those before it.
const std::vector<std::string>& layers() {
  static const std::vector<std::string> order{
      "common/base/",       "common/process/",  "common/net/",     "common/mcp/",     "registry/",
      "daemon/store/",      "daemon/identity/", "daemon/audit/",   "daemon/policy/",  "daemon/upstream/",
      "daemon/supervisor/", "daemon/install/",  "daemon/ranking/", "daemon/gateway/", "daemon/telemetry/",
      "daemon/oauth/",      "daemon/config/",   "daemon/backup/",  "daemon/http/",    "daemon/endpoint/",
      "daemon/cluster/",    "daemon/admin/",    "daemon/console/", "daemon/",         "cli/"};
  return order;
}

ptrdiff_t layer_of(std::string_view path) {
  return std::ranges::find_if(layers(), [&](const std::string& layer) { return path.starts_with(layer); }) -
         layers().begin();
}

bool may_include(const std::string& file, std::string_view header) {
  if (header.starts_with("boost/beast")) return file.starts_with("daemon/http/");
  if (header.starts_with("grpc") || header.starts_with("nlohmann/") || header.starts_with("CLI/"))
    return file.ends_with(".cpp");
  if (layer_of(header) == std::ssize(layers())) return true;
  if (file.starts_with("cli/")) return header.starts_with("cli/") || header.starts_with("common/");
  return layer_of(header) <= layer_of(file);
}

TEST(Layout, FoldersIncludeOnlyWhatTheyMay) {
  const fs::path root = fs::current_path();
  int includes = 0;
  for (const char* top : {"common", "registry", "daemon", "cli"}) {
    for (const auto& entry : fs::recursive_directory_iterator(root / top)) {
      const std::string file = entry.path().lexically_relative(root);
      for (const std::string& line : split(read_file(entry.path()).value_or(""), '\n')) {
        if (!line.starts_with("#include ")) continue;
        ++includes;
        EXPECT_TRUE(may_include(file, line.substr(10))) << file << ": " << line;
      }
    }
  }
  EXPECT_GT(includes, 100);
}

}  // namespace
}  // namespace mcphub
