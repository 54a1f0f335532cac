#include "cli/commands/each_host.h"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include "cli/hosts/difference.h"
#include "cli/hosts/host_file.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/process/mounts.h"

namespace mcphub::cli {

Result<std::string> project_of(const Invocation& invocation, bool may_be_gone) {
  if (!invocation.has("--project")) return "";
  std::error_code error;
  const fs::path project = process::real_path(fs::absolute(invocation.get("--project"), error));
  if (error || (!may_be_gone && !fs::is_directory(project, error)))
    return fail(ErrorCode::failed,
                fmt::format("the project {} is not a directory", excerpt(invocation.get("--project"))));
  if (!json::is_utf8(project.native())) return fail(ErrorCode::failed, "the project's path is not UTF-8");
  return project.string();
}

Result<> for_each_host(const Invocation& invocation, const Result<std::string>& project,
                       const std::function<bool(const Host&, const std::string& project)>& is_meant,
                       const std::function<Result<>(const Host&, v1::ConnectReport::Host&)>& work) {
  if (invocation.has("--all") && invocation.has("HOST"))
    return fail(ErrorCode::invalid, "name hosts or give --all, not both");
  if (!invocation.has("--all") && !invocation.has("HOST")) return fail(find_host({}).error());

  if (!project) return fail(project.error());
  std::vector<const Host*> hosts;
  for (const std::string& name : invocation.all("HOST")) {
    const auto host = find_host(name);
    if (!host) return fail(host.error());
    if (std::ranges::count(hosts, *host) == 0) hosts.push_back(*host);
  }
  for (const Host& host : all_hosts()) {
    if (invocation.has("--all") && !host.file(*project).empty() && is_meant(host, *project)) hosts.push_back(&host);
  }
  const auto lock = invocation.has("--dry-run") ? Descriptor() : lock_host_files(invocation.client.home());
  if (!lock) return fail(lock.error());

  v1::ConnectReport all;
  bool has_failed = false;
  for (const Host* host : hosts) {
    v1::ConnectReport::Host& entry = *all.add_hosts();
    entry.set_host(host->name);
    entry.set_project(*project);
    entry.set_file(valid_utf8(host->file(*project).native()));
    const Result<> done = entry.file().empty()
                              ? fail(ErrorCode::failed, host->name + " has no project file", {}, "leave out --project")
                              : work(*host, entry);
    if (done) continue;
    has_failed = true;
    entry.set_error(valid_utf8(done.error().text()));
    print_error(done.error());
  }
  if (invocation.has("--json")) print_json(all);
  if (hosts.empty()) note("No host was found. " + find_host({}).error().cause.replace(0, 1, "T") + ".");
  return has_failed ? fail(Error{}) : Result<>();
}

void show_difference(const Invocation& invocation, std::string_view before, std::string_view after,
                     v1::ConnectReport::Host& report) {
  for (std::string& line : difference_between(before, after)) report.add_difference(std::move(line));
  if (invocation.has("--json")) return;
  print(fmt::format("{}: {} would {}", report.host(), report.file(),
                    report.difference().empty() ? "stay as it is" : "change"));
  for (const std::string& line : report.difference()) print(line);
}

}  // namespace mcphub::cli
