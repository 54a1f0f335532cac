#include "daemon/cluster/packages.h"

#include <fmt/format.h>

#include "common/base/log.h"
#include "daemon/install/replica.h"

namespace mcphub::cluster {
namespace {

/// So that a failure is not tried again for each call, or each change of the configuration.
constexpr Duration fetch_pause = 5s;

/// Empty if there is nothing to fetch.
const std::string& package_name_of(const store::v1::Server& server) {
  return server.has_container() ? server.package().integrity() : server.package().folder();
}

/// The present releases come first. The others are there for a rollback.
std::vector<const store::v1::Server*> releases_in(const gateway::Snapshot& snapshot) {
  std::vector<const store::v1::Server*> releases;
  for (const bool is_previous : {false, true}) {
    for (const auto& [name, server] : snapshot.servers) {
      const store::v1::Server& release = is_previous ? server.spec->record.previous() : server.spec->record;
      if (!package_name_of(release).empty()) releases.push_back(&release);
    }
  }
  return releases;
}

}  // namespace

void Packages::start() {
  on_change_ = parts_.hub.snapshots.on_change([this](const gateway::Snapshot&) { following_.poke(); });
  following_.poke();
}

Task<Result<>> Packages::provide(store::v1::Server server, std::stop_token stop) {
  const std::string name = package_name_of(server);
  if (name.empty() || (!server.has_container() && path_exists(parts_.hub.home.packages() / name))) co_return Result<>();
  if (parts_.background.is_stopping()) co_return fail(ErrorCode::unavailable, "the hub is stopping");
  std::shared_ptr<Fetch>& known = fetches_[name];
  if (!known ||
      (known->result && (*known->result ? !server.has_container() : Clock::now() > known->ended + fetch_pause))) {
    known = std::make_shared<Fetch>();
    parts_.background.spawn(fetch(std::move(server), known));
  }
  const auto awaited = known;
  while (!awaited->result && co_await awaited->changed.wait(never, stop)) {
  }
  co_return awaited->result.value_or(fail(ErrorCode::cancelled, "its package is still being fetched"));
}

Task<> Packages::fetch(store::v1::Server server, std::shared_ptr<Fetch> fetch) {
  Hub& hub = parts_.hub;
  auto done = co_await install::replicate(hub.store, hub.home, server, hub.snapshots.current()->settings.max_bundle,
                                          parts_.background.stopping());
  log::info("cluster.fetched", {{"server", server.name()}, {"error", done ? "" : done.error().text()}});
  if (!done)
    done = fail(done.error().within(
        fmt::format("the node '{}' could not install '{}'", parts_.membership.name_of(hub.store.id()), server.name())));
  fetch->result = std::move(done);
  fetch->ended = Clock::now();
  fetch->changed.notify();
}

Task<Result<>> Packages::follow() {
  const auto snapshot = parts_.hub.snapshots.current();
  std::set<std::string> wanted;
  Result<> done;
  for (const store::v1::Server* release : releases_in(*snapshot)) {
    wanted.insert(package_name_of(*release));
    if (auto provided = co_await provide(*release, parts_.background.stopping()); !provided) done = std::move(provided);
  }
  std::erase_if(fetches_, [&](const auto& entry) { return entry.second->result && !wanted.contains(entry.first); });
  if (!has_swept_) has_swept_ = (co_await install::sweep_pins(parts_.hub.store, std::move(wanted))).has_value();
  if (!parts_.is_unmigrated && !co_await tidy(snapshot) && done)
    done = fail(ErrorCode::conflict, "an old package is still in use");
  co_return done;
}

/// False if something has to wait.
Task<bool> Packages::tidy(std::shared_ptr<const gateway::Snapshot> snapshot) {
  const fs::path packages = parts_.hub.home.packages();
  const auto untidy = co_await offload([&] {
    std::set<fs::path> kept;
    for (const store::v1::Server* release : releases_in(*snapshot)) kept.insert(packages / package_name_of(*release));
    std::vector<fs::path> folders = list_directory(packages);
    std::erase_if(folders, [&](const fs::path& folder) {
      return folder.filename().native().starts_with('.') ||
             std::ranges::all_of(list_directory(folder), [&](const fs::path& entry) {
               return kept.contains(entry) || entry.filename().native().starts_with('.');
             });
    });
    return folders;
  });
  bool is_done = true;
  for (const fs::path& folder : untidy) is_done = co_await parts_.hub.installer.tidy(folder.filename()) && is_done;
  co_return is_done;
}

std::vector<std::string> Packages::faults() const {
  std::vector<std::string> all;
  for (const auto& [name, one] : fetches_) {
    if (one->result && !*one->result) all.push_back(one->result->error().text());
  }
  return all;
}

}  // namespace mcphub::cluster
