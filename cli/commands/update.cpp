#include <fmt/format.h>
#include <unistd.h>
#include "cli/commands/plans.h"
#include "cli/commands/review.h"
#include "mcphub/v1/hub.pb.h"

namespace mcphub::cli {
namespace {

Result<> update_one(const Invocation& invocation, const std::string& name) {
  v1::UpdateServerRequest request;
  request.set_name(name);
  request.set_version(invocation.get("--to"));
  request.set_dry_run(invocation.has("--dry-run"));
  request.set_allow_scripts(invocation.has("--allow-scripts"));
  request.set_caller_path(environment_variable("PATH"));
  if (auto read = read_choices(invocation, *request.mutable_choices()); !read) return read;
  *request.mutable_installer_env() = installer_environment();
  return carry_through(invocation, request, *request.mutable_choices(), [&](const v1::InstallServerResponse& response) {
    const v1::ServerStatus& server = response.server();
    if (response.unchanged()) return print(fmt::format("{} is up to date ({})", name, server.version()));
    if (request.dry_run()) return print(fmt::format("Would update {} to {}", name, server.version()));
    print(fmt::format("Updated {} from {} to {}, with {}", name, server.previous_version(), server.version(),
                      count_of(server.tool_count(), "tool")));
    for (const v1::Warning& warning : server.warnings()) warn(warning.message());
  });
}

Result<std::vector<std::string>> installed_names(const Invocation& invocation) {
  v1::GetStatusResponse status;
  if (auto answered = invocation.ask_quietly(v1::GetStatusRequest(), status); !answered) return fail(answered.error());
  std::vector<std::string> names;
  for (const v1::ServerStatus& server : status.servers()) {
    if (server.updatable()) names.push_back(server.name());
  }
  if (names.empty()) note("No server was installed");
  return names;
}

Result<> update(const Invocation& invocation) {
  if (invocation.has("--all") == invocation.has("SERVER"))
    return fail(ErrorCode::invalid, "name the servers to update, or give --all");
  for (std::string_view flag : {"--to", "--set", "--header", "--via"}) {
    if (invocation.has(flag) && invocation.all("SERVER").size() != 1)
      return fail(ErrorCode::invalid, fmt::format("{} is for one server", flag));
  }
  const auto names = invocation.has("--all") ? installed_names(invocation) : invocation.all("SERVER");
  if (!names) return fail(names.error());
  if (names->size() == 1) return update_one(invocation, names->front());
  std::vector<std::string> failed;
  for (const std::string& name : *names) {
    const auto done = update_one(invocation, name);
    if (done) continue;
    print_error(done.error());
    failed.push_back(name);
  }
  if (failed.empty()) return {};
  return fail(ErrorCode::failed, fmt::format("not updated: {}", fmt::join(failed, ", ")));
}

Result<> roll_back(const Invocation& invocation) {
  v1::RollBackServerRequest request;
  request.set_name(invocation.get("SERVER"));
  note("Rolling back " + request.name(), true);
  return invocation.ask<v1::RollBackServerResponse>(request, [](const auto& response) {
    const v1::ServerStatus& server = response.server();
    if (!response.changes().empty())
      note("Its definitions differ from those that were pinned:\n" + changes_text(response.changes()));
    print(fmt::format("Rolled {} back from {} to {}", server.name(), server.previous_version(), server.version()));
  });
}

}  // namespace

std::vector<Command> update_commands() {
  return {
      {"update", "Moves servers to their newest versions, once those have answered", "mcphub update --all --dry-run",
       with_plan_parameters({{"SERVER", "The servers' names", "", Parameter::many},
                             {"--all", "Every installed server"},
                             {"--to", "This version instead of the newest", "VERSION"}}),
       update},
      {"rollback",
       "Brings back the version before the last update",
       "mcphub rollback files",
       {{"SERVER", "The server's name", "", Parameter::required}},
       roll_back}};
}

}  // namespace mcphub::cli
