// The part of a plan that is about servers.

#include <fmt/ranges.h>
#include "common/base/crypto.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "daemon/config/planner.h"
#include "daemon/config/writing.h"
#include "daemon/store/servers.h"
#include "registry/fetch/tool.h"

namespace mcphub::config {
namespace {

Details state_lines(const store::v1::Server& server) {
  Details lines(server.stopped() ? 1 : 0, "stopped = true");
  for (const auto& [name, value] :
       std::map<std::string, std::string>(server.settings().begin(), server.settings().end()))
    lines.push_back(fmt::format("settings.{} = {}", name, json::quote(value)));
  return lines;
}

}  // namespace

Result<> Planner::plan_servers() {
  for (const auto& [name, server] : snapshot_.servers) {
    if (!wish_.prune || said_.servers.contains(name)) continue;
    plan_.to_remove.insert(name);
    step("remove", "server", name);
  }
  for (const auto& [name, entry] : said_.servers) {
    const auto locked = wish_.lock.servers.find(name);
    const install::Pin pin = locked == wish_.lock.servers.end() ? install::Pin() : locked->second.value;
    if (locked != wish_.lock.servers.end() && pin.source != entry.value.origin().source())
      return fail(
          at_line(wish_.lock.file_name, locked->second.line,
                  registry::lock_mismatch({}).within(fmt::format("the entry of '{}' is for another source", name))));
    plan_server(entry, pin);
  }
  return {};
}

void Planner::plan_server(const At<store::v1::Server>& at, const install::Pin& pin) {
  const store::v1::Server& entry = at.value;
  const std::string& name = entry.name();
  std::set<std::string> hidden;
  const Details shown_lines = lines_of(entry_for(entry, snapshot_, hidden));
  const auto present = snapshot_.servers.find(name);
  const bool is_new = present == snapshot_.servers.end();
  const store::v1::Server was = is_new ? store::v1::Server() : present_.configuration.servers.at(name).value;
  Details details = differences(state_lines(was), state_lines(entry));
  Result<> same_package;
  const bool awaits_check = was.stopped() && !entry.stopped() && !wish_.no_check && !pin.definitions.empty() &&
                            present_.lock.servers.at(name).value.definitions.empty();
  if (!is_new && !awaits_check) {
    const store::v1::Server& record = present->second.spec->record;
    const install::Pin& installed = present_.lock.servers.at(name).value;
    same_package = pin.check_package(installed);
    if (same_package &&
        (lines_of(was) == lines_of(entry) || record.applied() == applied_hash(entry, record, snapshot_))) {
      if (!pin.definitions.empty() && !installed.definitions.empty() && pin.definitions != installed.definitions)
        plan_.report.add_warnings(
            fmt::format("the definitions that are pinned for {} are not those of the lock", name));
      if (details.empty()) return;
      store::v1::Server changed = record;
      *changed.mutable_settings() = entry.settings();
      changed.set_stopped(entry.stopped());
      need_secrets(store::secrets_of(changed), at.line);
      put(key::servers + name, changed);
      return step("change", "server", name, details);
    }
  }

  const Details what_runs = differences(is_new ? Details() : lines_of(was), shown_lines);
  details.insert(details.begin(), what_runs.begin(), what_runs.end());
  if (!same_package) details.push_back("by the lock: " + same_package.error().cause);
  if (!pin.package.empty())
    details.push_back(
        fmt::format("by the lock: {}{}{}", excerpt(pin.package), pin.version.empty() ? "" : " ", pin.version));
  if (!entry.origin().inputs().empty() && !names_its_paths(entry))
    details.emplace_back("it is granted the paths that its inputs name");
  if (awaits_check) details.emplace_back("its definitions are compared with the lock");
  if (entry.has_origin() && pin.package.empty())
    plan_.report.add_warnings(
        fmt::format("{} is not in the lock, so it gets whatever its source has now; mcphub export pins it", name));
  if (!pin.definitions.empty() && (wish_.no_check || entry.stopped()))
    plan_.report.add_warnings(
        fmt::format("{} is not started, so its definitions are not compared with the lock", name));
  std::set<std::string> secrets = store::secrets_of(entry);
  for (const std::string& line : lines_of(entry)) find_secrets(typed(line), secrets);
  need_secrets(secrets, at.line);
  plan_.to_prepare.insert(name);
  const std::string& source = entry.origin().source();
  if (const auto filled = with_secrets(source, snapshot_, vault_); filled && *filled != source)
    spellings_[spelling_key(*filled)] = source;
  step(is_new ? "add" : "change", "server", name, details);
}

std::string applied_hash(const store::v1::Server& entry, const store::v1::Server& record,
                         const gateway::Snapshot& snapshot) {
  std::set<std::string> hidden;
  store::v1::Server exported = entry_for(record, snapshot, hidden);
  // How a source with a secret is spelled is stored only as this is.
  if (entry.origin().source().contains("${secret:")) exported.mutable_origin()->set_source(record.origin().source());
  return sha256(fmt::format("{}\n\n{}", fmt::join(lines_of(entry), "\n"), fmt::join(lines_of(exported), "\n")));
}

}  // namespace mcphub::config
