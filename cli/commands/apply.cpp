#include <fmt/format.h>
#include "cli/command.h"
#include "cli/commands/plans.h"
#include "cli/local_files.h"
#include "cli/output.h"
#include "common/base/report.h"
#include "common/base/text.h"
#include "mcphub/v1/config.pb.h"

namespace mcphub::cli {
namespace {

constexpr size_t max_configuration = 8U << 20U;

Result<> export_files(const Invocation& invocation) {
  v1::ExportResponse response;
  if (auto done = invocation.ask_quietly(v1::ExportRequest(), response); !done) return done;
  const fs::path directory = invocation.has("DIR") ? invocation.get("DIR") : ".";
  std::error_code ignored;
  fs::create_directories(directory, ignored);
  for (const auto& [name, text] : {std::pair("mcphub.lock", &response.lock()), {"mcphub.toml", &response.file()}}) {
    // Such a file is in a repository, and may be a link or have a mode of its own.
    const fs::path file = fs::weakly_canonical(directory / name, ignored);
    const fs::perms mode = path_exists(file) ? fs::status(file, ignored).permissions() : static_cast<fs::perms>(0644);
    if (auto written = write_file(file, *text); !written) return written;
    fs::permissions(file, mode, ignored);
  }
  if (invocation.has("--json")) {
    print_json(response);
  } else {
    print(fmt::format("Wrote {} and {}", (directory / "mcphub.toml").lexically_normal().string(),
                      (directory / "mcphub.lock").lexically_normal().string()));
    warn_of(response.warnings());
  }
  return {};
}

void show_steps(const v1::ApplyResponse& plan) {
  for (const v1::ApplyResponse::Step& step : plan.steps()) {
    const char sign = step.action() == "add" ? '+' : step.action() == "remove" ? '-' : '~';
    const bool is_brief =
        step.details_size() == 1 && step.kind() != "server" && step.kind() != "group" && step.kind() != "profile";
    print(revealing(fmt::format("{} {} {}{}", sign, step.kind(), step.name(), is_brief ? ": " + step.details(0) : "")));
    for (const std::string& detail : step.details()) {
      if (!is_brief) print("    " + hanging(revealing(detail), 6));
    }
  }
  warn_of(plan.warnings());
  if (plan.steps().empty()) print("Nothing to change");
}

Result<v1::ApplyRequest> read_files(const Invocation& invocation) {
  fs::path file = invocation.get("FILE");
  if (std::error_code ignored; fs::is_directory(file, ignored)) file = (file / "mcphub.toml").lexically_normal();
  const fs::path lock = fs::path(file).replace_extension(".lock");
  auto text = read_file(file, max_configuration);
  auto pins = !text ? text : path_exists(lock) && lock != file ? read_file(lock, max_configuration) : "";
  if (!pins) return fail(pins.error());

  v1::ApplyRequest request;
  request.set_file(std::move(*text));
  request.set_lock(std::move(*pins));
  request.set_file_name(file);
  request.set_lock_name(lock);
  request.set_prune(invocation.has("--prune"));
  request.set_no_check(invocation.has("--no-check"));
  request.set_caller_directory(fs::path(absolute_path(file)).parent_path());
  request.set_caller_path(environment_variable("PATH"));
  request.set_caller_home(user_directory());
  *request.mutable_installer_env() = installer_environment();
  return request;
}

Result<> apply_files(const Invocation& invocation) {
  auto request = read_files(invocation);
  if (!request) return fail(request.error());

  if (!invocation.has("--dry-run") && invocation.is_interactive() && !invocation.has("--yes") &&
      !invocation.has("--json")) {
    v1::ApplyResponse plan;
    request->set_dry_run(true);
    if (auto planned = invocation.ask_quietly(*request, plan); !planned) return planned;
    show_steps(plan);
    if (plan.steps().empty()) return {};
    if (auto done = invocation.confirm("Apply this?"); !done) return done;
    *request->mutable_agreed() = plan.steps();
  }
  request->set_dry_run(invocation.has("--dry-run"));
  int steps = 0;
  return invocation.ask<v1::ApplyResponse>(*request, [&](const auto& response) {
    if (!response.progress().empty()) return note(response.progress(), true);
    if (response.applied()) return print("Applied " + count_of(steps, "change"));
    steps = response.steps_size();
    if (request->agreed().empty()) show_steps(response);
  });
}

}  // namespace

std::vector<Command> apply_commands() {
  return {{"export",
           "Writes the configuration to mcphub.toml and mcphub.lock, without the values of secrets",
           "mcphub export infra/hub",
           {{"DIR", "Where to; by default the present directory"}},
           export_files},
          {"apply",
           "Makes the hub as an mcphub.toml and its lock say, all or nothing",
           "mcphub apply mcphub.toml --dry-run",
           {{"FILE", "The file, or its directory", "", Parameter::required},
            {"--dry-run", "Only shows the plan"},
            {"--prune", "Also removes what the file does not have"},
            {"--no-check", "Does not start the servers first"}},
           apply_files}};
}

}  // namespace mcphub::cli
