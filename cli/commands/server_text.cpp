#include "cli/commands/server_text.h"

#include <fmt/format.h>
#include "common/base/text.h"
#include "common/mcp/risk.h"

namespace mcphub::cli {

namespace {

void show_risks(const v1::ServerStatus& server) {
  std::vector<std::string> counts;
  std::string mildest;
  for (const std::string_view risk : mcp::risk_names) {
    const auto count = server.risks().find(std::string(risk));
    if (count == server.risks().end()) continue;
    counts.push_back(fmt::format("{} {}", count->second, risk));
    if (mildest.empty() && risk != "read") mildest = risk;
  }
  if (counts.empty()) return;
  print(fmt::format("  Risk: {}", fmt::join(counts, ", ")));
  if (mildest.empty() || server.default_decision() != "ask-writes") return;
  print("  Reading is allowed. Unless a rule says otherwise, the rest ask a person first.");
  print(fmt::format("  To allow more: mcphub allow {0} --risk {1}, or mcphub allow {0}__TOOL", server.name(), mildest));
}

}  // namespace

void show_new_server(std::string_view verb, const v1::ServerStatus& server) {
  const std::string package = server.version().empty() ? "" : fmt::format(" ({})", source_and_version(server));
  const std::string tools = server.revision().empty() ? "" : " with " + count_of(server.tool_count(), "tool");
  print(fmt::format("{} {}{}{}", verb, server.name(), package, tools));
  show_risks(server);
  for (const v1::Warning& warning : server.warnings()) warn(warning.message());
  const v1::Grants& grants = server.grants();
  if (server.confinement() == "none" && (!grants.read().empty() || !grants.write().empty() || !grants.net().empty()) &&
      !server.updatable())
    warn("it has no sandbox, so it runs with all your rights whatever it is granted");
}

void show_confinement(const v1::ServerStatus& server) {
  const std::string& kind = server.confinement();
  const v1::Grants& grants = server.grants();
  print_fact("Sandbox", kind == "sandbox"     ? "on"
                        : kind == "container" ? "its container"
                        : kind == "remote"    ? "none: it runs elsewhere"
                                              : "none: it has all your rights, whatever it is granted");
  print_fact("Read", fmt::format("{}", fmt::join(grants.read(), ", ")));
  print_fact("Write", fmt::format("{}", fmt::join(grants.write(), ", ")));
  print_fact("Network", kind == "container" && grants.net() != "none" ? "what its engine gives it" : grants.net());
}

std::string source_and_version(const v1::ServerStatus& server) {
  const bool is_remote = server.source().starts_with("http");
  return server.source() + (server.version().empty() || is_remote ? "" : "@" + server.version());
}

}  // namespace mcphub::cli
