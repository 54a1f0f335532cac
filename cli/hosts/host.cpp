#include "cli/hosts/host.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/home.h"
#include "common/base/text.h"
#include "common/process/command.h"

namespace mcphub::cli {
namespace {

fs::path path_from(const char* variable, const fs::path& otherwise) {
  const fs::path set = environment_variable(variable);
  return set.is_absolute() ? set : otherwise;
}

std::vector<Host> describe_hosts() {
  const fs::path home = user_directory();
  const fs::path config = path_from("XDG_CONFIG_HOME", home / ".config");
  const fs::path claude = path_from("CLAUDE_CONFIG_DIR", home);
  const fs::path codex = path_from("CODEX_HOME", home / ".codex");
  const fs::path gemini = path_from("GEMINI_CLI_HOME", home) / ".gemini";
  const fs::path cline = path_from("CLINE_DIR", home / ".cline");
  const fs::path code = config / "Code/User";
  const fs::path windsurf = home / ".codeium/windsurf";
  // Windsurf's successor reads another file, with another key.
  const bool is_devin = path_exists(config / "devin");
  return {
      {.name = "claude-code",
       .user_files = {claude / ".claude.json"},
       .project_files = {".mcp.json"},
       .traces = {claude / ".claude"},
       .programs = {"claude"},
       .http_members = R"({"type":"http"})",
       .stdio_members = R"({"type":"stdio"})",
       .variables = {.braced = true},
       .rejects = {.comments = true, .trailing_commas = true}},
      {.name = "claude-desktop",
       .user_files = {config / "Claude/claude_desktop_config.json"},
       .traces = {config / "Claude"},
       .programs = {"claude-desktop"},
       .url_key = ""},
      {.name = "cursor",
       .user_files = {home / ".cursor/mcp.json"},
       .project_files = {".cursor/mcp.json"},
       .traces = {home / ".cursor"},
       .programs = {"cursor", "cursor-agent"},
       .tool_budget = 40,
       .variables = {.editor = true}},
      {.name = "vscode",
       .user_files = {code / "mcp.json"},
       .project_files = {".vscode/mcp.json"},
       .traces = {config / "Code"},
       .programs = {"code"},
       .section = "servers",
       .http_members = R"({"type":"http"})",
       .stdio_members = R"({"type":"stdio"})",
       .variables = {.braced = true, .editor = true},
       .older_files = {code / "settings.json", path_from("COPILOT_HOME", home / ".copilot") / "mcp-config.json"}},
      {.name = "kiro",
       .user_files = {home / ".kiro/settings/mcp.json"},
       .project_files = {".kiro/settings/mcp.json"},
       .traces = {home / ".kiro"},
       .programs = {"kiro", "kiro-cli"},
       .tool_budget = 50,
       .variables = {.braced = true}},
      {.name = "windsurf",
       .user_files = {(is_devin ? config / "devin" : windsurf) / "mcp_config.json"},
       .traces = {windsurf, config / "devin"},
       .programs = {"windsurf"},
       .url_key = is_devin ? "url" : "serverUrl",
       .tool_budget = 100,
       .variables = {.editor = true},
       .older_files = {windsurf / "mcp_config.json"}},
      {.name = "zed",
       .user_files = {config / "zed/settings.json"},
       .project_files = {".zed/settings.json"},
       .traces = {config / "zed"},
       .programs = {"zed", "zeditor"},
       .section = "context_servers"},
      {.name = "codex",
       .user_files = {codex / "config.toml"},
       .project_files = {".codex/config.toml"},
       .traces = {codex},
       .programs = {"codex"},
       .section = "mcp_servers",
       .headers_key = "http_headers"},
      {.name = "gemini",
       .user_files = {gemini / "settings.json"},
       .project_files = {".gemini/settings.json"},
       .traces = {gemini},
       .programs = {"gemini"},
       .http_members = R"({"type":"http"})",
       .variables = {.braced = true, .bare = true},
       .rejects = {.trailing_commas = true, .byte_order_mark = true}},
      {.name = "cline",
       .user_files = {path_from("CLINE_MCP_SETTINGS_PATH",
                                path_from("CLINE_DATA_DIR", cline / "data") / "settings/cline_mcp_settings.json")},
       .traces = {cline},
       .programs = {"cline"},
       .http_members = R"({"type":"streamableHttp"})",
       .variables = {.editor = true},
       .rejects = {.comments = true, .trailing_commas = true, .byte_order_mark = true},
       .older_files = {code / "globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json"}},
      {.name = "opencode",
       .user_files = {config / "opencode/opencode.jsonc", config / "opencode/opencode.json"},
       .project_files = {"opencode.json", "opencode.jsonc"},
       .traces = {config / "opencode"},
       .programs = {"opencode"},
       .section = "mcp",
       .http_members = R"({"type":"remote","oauth":false})",
       .stdio_members = R"({"type":"local"})",
       .command_is_array = true,
       .variables = {.undollared = true},
       .older_files = {config / "opencode/config.json"}},
  };
}

}  // namespace

bool Host::is_installed() const {
  return std::ranges::any_of(user_files, path_exists) || std::ranges::any_of(traces, path_exists) ||
         std::ranges::any_of(programs, [](const std::string& program) {
           const auto found = process::find_program({{program}, {{"PATH", environment_variable("PATH")}}});
           // ZFS has a daemon named zed.
           return found && found->parent_path().filename() != "sbin";
         });
}

fs::path Host::file(const fs::path& project) const {
  const std::vector<fs::path>& files = project.empty() ? user_files : project_files;
  if (files.empty()) return {};
  const auto present = std::ranges::find_if(files, [&](const fs::path& path) { return path_exists(project / path); });
  return project / (present == files.end() ? files[0] : *present);
}

const std::vector<Host>& all_hosts() {
  static const std::vector<Host> hosts = describe_hosts();
  return hosts;
}

Result<const Host*> find_host(std::string_view name) {
  std::vector<std::string> names;
  for (const Host& host : all_hosts()) {
    if (host.name == name) return &host;
    names.push_back(host.name);
  }
  return fail(ErrorCode::invalid,
              name.empty() ? "name a host, or give --all" : fmt::format("'{}' is not a host", excerpt(name)),
              fmt::format("the hosts are {}", fmt::join(names, ", ")));
}

}  // namespace mcphub::cli
