#include <fmt/format.h>
#include <fmt/ranges.h>
#include "cli/command.h"
#include "cli/output.h"
#include "mcphub/v1/profiles.pb.h"

namespace mcphub::cli {
namespace {

template <class Response>
void show_profile(std::string_view verb, const Response& response) {
  const v1::Profile& profile = response.profile();
  print(fmt::format("{} the profile {}, which has {}, in mode {}", verb, profile.name(),
                    count_of(profile.tool_count(), "tool"), profile.mode()));
  warn_of(response.warnings());
}

Result<> create_profile(const Invocation& invocation) {
  v1::CreateProfileRequest request;
  request.set_name(invocation.get("NAME"));
  request.mutable_targets()->Add(invocation.all("TARGET").begin(), invocation.all("TARGET").end());
  request.set_mode(invocation.get("--mode"));
  return invocation.ask<v1::CreateProfileResponse>(request, [&](const auto& response) {
    show_profile("Created", response);
    note(fmt::format("Use it with mcphub connect HOST --profile {0}, or at /profiles/{0}/mcp", request.name()));
  });
}

Result<> edit_profile(const Invocation& invocation) {
  if (!invocation.has("TARGET") && !invocation.has("--add") && !invocation.has("--remove") && !invocation.has("--mode"))
    return fail(ErrorCode::invalid, "nothing to change was named", {}, "give targets, --add, --remove or --mode");
  v1::EditProfileRequest request;
  request.set_name(invocation.get("PROFILE"));
  request.mutable_targets()->Add(invocation.all("TARGET").begin(), invocation.all("TARGET").end());
  request.mutable_add_targets()->Add(invocation.all("--add").begin(), invocation.all("--add").end());
  request.mutable_remove_targets()->Add(invocation.all("--remove").begin(), invocation.all("--remove").end());
  request.set_mode(invocation.get("--mode"));
  return invocation.ask<v1::EditProfileResponse>(request,
                                                 [](const auto& response) { show_profile("Changed", response); });
}

Result<> list_profiles(const Invocation& invocation) {
  return invocation.ask<v1::ListProfilesResponse>(v1::ListProfilesRequest(), [](const auto& response) {
    if (response.profiles().empty()) return note("There are no profiles");
    std::vector<std::vector<std::string>> rows{{"PROFILE", "MODE", "TOOLS", "TARGETS"}};
    for (const v1::Profile& profile : response.profiles())
      rows.push_back({profile.name(), profile.mode(), std::to_string(profile.tool_count()),
                      fmt::format("{}", fmt::join(profile.targets(), " "))});
    print_table(rows);
  });
}

Result<> remove_profile(const Invocation& invocation) {
  v1::RemoveProfileRequest request;
  request.set_name(invocation.get("PROFILE"));
  return invocation.ask<v1::RemoveProfileResponse>(
      request, [&](const auto&) { print("Removed the profile " + request.name()); });
}

}  // namespace

std::vector<Command> profile_commands() {
  const Parameter name{"PROFILE", "The profile's name", "", Parameter::required};
  const Parameter mode{
      "--mode", "all lists its tools, search has the host search them, auto decides by the host's budget", "MODE"};
  return {{"profile", "Manages named views of the tools, which narrow and never grant"},
          {"profile create",
           "Makes a profile",
           "mcphub profile create review github 'files__read_*'",
           {{"NAME", "The profile's name", "", Parameter::required},
            {"TARGET", "SERVER, SERVER__TOOL, or a glob in quotes", "", Parameter::at_least_one},
            mode},
           create_profile},
          {"profile edit",
           "Changes a profile, also for hosts that are connected",
           "mcphub profile edit review --add memory --mode auto",
           {name,
            {"TARGET", "In place of all its targets", "", Parameter::many},
            {"--add", "A target to add", "TARGET", Parameter::many},
            {"--remove", "A target to take out", "TARGET", Parameter::many},
            mode},
           edit_profile},
          {"profile list", "Lists the profiles", "mcphub profile list", {}, list_profiles},
          {"profile remove",
           "Removes a profile that no token is bound to",
           "mcphub profile remove review",
           {name},
           remove_profile}};
}

}  // namespace mcphub::cli
