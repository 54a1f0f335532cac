#pragma once

#include <string>
#include <string_view>

#include "common/base/result.h"

namespace mcphub::registry {

struct NpmSpec {
  std::string name;
  std::string version = "latest";  ///< A version, a range or a tag.

  std::string text() const { return name + "@" + version; }
};

/// Reads `NAME` or `NAME@VERSION`. What npm would take for a path, a URL, an alias or a flag is refused.
Result<NpmSpec> parse_npm_spec(std::string_view text);

/// A server's name for a package: `@modelcontextprotocol/server-memory` gives `memory`, and `@playwright/mcp`
/// gives `playwright`.
std::string server_name_for(std::string_view package);

/// Which of the commands in a package.json starts the server.
Result<std::string> choose_command(std::string_view package_json, std::string_view package);

}  // namespace mcphub::registry
