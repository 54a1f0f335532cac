#include <fmt/format.h>
#include "cli/commands/plans.h"
#include "cli/commands/server_text.h"
#include "common/base/text.h"
#include "mcphub/v1/registries.pb.h"

namespace mcphub::cli {
namespace {

void show_fact(std::string_view label, std::string_view value) {
  if (!value.empty()) print(fmt::format("  {:<11}{}", label, excerpt(value, 1000)));
}

void show_way(const v1::GetInfoResponse::Way& way) {
  const std::string version =
      way.version().empty() || way.identifier().ends_with(":" + way.version()) ? "" : " " + way.version();
  print("\n" + excerpt(fmt::format("Via {}: {}{}", way.kind(), way.identifier(), version), 400));
  show_fact("Not here", way.obstacle());
  for (const v1::Input& input : way.inputs()) {
    std::vector<std::string> traits;
    if (input.required()) traits.emplace_back("required");
    if (input.secret()) traits.emplace_back("secret");
    if (!input.default_value().empty()) traits.push_back("by default " + input.default_value());
    show_fact("--set",
              fmt::format("{}{}  {}", input.name(), traits.empty() ? "" : fmt::format(" ({})", fmt::join(traits, ", ")),
                          input.description()));
  }
}

void show_info(const v1::GetInfoResponse& info) {
  if (info.has_installed()) {
    const v1::ServerStatus& installed = info.installed();
    print(fmt::format("{} is {}, with {}", installed.name(), installed.state(),
                      count_of(installed.tool_count(), "tool")));
    if (!info.has_runs()) show_fact("Source", source_and_version(installed));
    for (const std::string& line : plan_lines(info.runs())) print(line);
    show_fact("Before", installed.previous_version());
    if (info.has_server()) print("");
  }
  if (info.has_server()) {
    const v1::Listing& server = info.server();
    print(excerpt(server.name() + (server.title().empty() ? "" : ": " + server.title()), 400));
    show_fact("About", server.description());
    show_fact("Version", server.version());
    show_fact("Publisher", server.publisher());
    show_fact("Listed in", server.registry());
    show_fact("Website", info.website());
    show_fact("Installed", fmt::format("{}", fmt::join(server.installed_as(), ", ")));
    for (const auto& way : info.ways()) show_way(way);
  }
  warn_of(info.warnings());
}

Result<> info(const Invocation& invocation) {
  v1::GetInfoRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_registry(invocation.get("--registry"));
  request.set_caller_path(environment_variable("PATH"));
  return invocation.ask<v1::GetInfoResponse>(request, show_info);
}

}  // namespace

Command info_command() {
  return {"info",
          "Shows a server's publisher, ways to run and inputs",
          "mcphub info github-issues",
          {{"NAME", "Installed, or as mcphub search names it", "", Parameter::required},
           {"--registry", "Where several registries have the name", "NAME"}},
          info};
}

}  // namespace mcphub::cli
