#pragma once

#include <string_view>
#include <vector>
#include "cli/hosts/jsonc.h"
#include "common/base/files.h"

namespace mcphub::cli {

/// The forms of variable that a host fills in.
struct VariableSyntax {
  bool braced = false;      ///< `${VAR}`, `${VAR:-default}`
  bool bare = false;        ///< `$VAR`
  bool editor = false;      ///< `${env:VAR}`, `${input:id}`, `${workspaceFolder}` and their like
  bool undollared = false;  ///< `{env:VAR}`, `{file:PATH}`
};

/// An IDE or agent, and how it keeps its servers, for this user.
struct Host {
  std::string name;
  /// The first that exists is the one in use, or else the first.
  std::vector<fs::path> user_files;
  std::vector<fs::path> project_files;  ///< Likewise, below a project.
  /// It is installed if one of these paths exists, or one of these programs is on the PATH.
  std::vector<fs::path> traces;
  std::vector<std::string> programs;

  std::string section = "mcpServers";
  std::string url_key = "url";  ///< Empty if it speaks only stdio.
  std::string headers_key = "headers";
  /// What else its entries need, as JSON.
  std::string http_members = "{}";
  std::string stdio_members = "{}";
  bool command_is_array = false;  ///< And then `env` is `environment`.

  uint32_t tool_budget = 128;
  VariableSyntax variables;
  JsonLiberties rejects;              ///< What it is known not to read.
  std::vector<fs::path> older_files;  ///< Others that it reads servers from.

  bool is_installed() const;
  /// The user's file, or with a project that project's. Empty if it has none.
  fs::path file(const fs::path& project) const;
};

const std::vector<Host>& all_hosts();
/// The error lists the hosts.
Result<const Host*> find_host(std::string_view name);

}  // namespace mcphub::cli
