#include "daemon/install/installer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/mcp/naming.h"
#include "daemon/install/instance_data.h"
#include "daemon/install/server_checks.h"
#include "daemon/store/servers.h"

namespace mcphub::install {
namespace {

/// In a server's package folder while it is being installed or removed. Only such a folder is ever swept: one that the
/// store merely does not know may be that of a store which was put aside.
constexpr std::string_view unsettled_mark = "unsettled";

/// What cannot be deleted now is tried again by the next `sweep`.
Task<> discard(fs::path path) {
  auto removed = co_await offload([&] { return remove_tree(path); });
  if (!removed) log::warn("install.cleanup", {{"error", removed.error().text()}});
}

/// The files must be on the disk before the store says that they are.
Result<> move_into_place(const fs::path& from, const fs::path& to) {
  Descriptor folder(open(from.c_str(), O_RDONLY | O_CLOEXEC));
  if (!folder || rename(from.c_str(), to.c_str()) != 0 || syncfs(folder.get()) != 0)
    return fail_system("could not create " + to.string(), errno);
  return {};
}

}  // namespace

Result<Installer::Claim> Installer::claim(const std::string& name) {
  if (!claimed_.insert(name).second) {
    return fail(ErrorCode::conflict, fmt::format("'{}' is already being installed or removed", name), {},
                "wait for that to end");
  }
  return Claim(nullptr, [this, name](void*) { claimed_.erase(name); });
}

Result<Installer::Claim> Installer::claim_new(store::v1::Server& server) {
  if (auto checked = check_server(server); !checked) return fail(checked.error());
  if (supervisor_.find(server.name())) return fail(store::server_exists(server.name()));
  server.set_id(hex(random_bytes(8)));
  return claim(server.name());
}

Task<Result<>> Installer::add(Order& order) {
  auto held = claim_new(order.server);
  if (!held) co_return fail(held.error());
  co_return co_await try_and_store(order);
}

Task<Result<>> Installer::install(std::string source, Order& order) {
  constexpr std::string_view npm = "npm:";
  if (!source.starts_with(npm)) {
    co_return fail(ErrorCode::invalid, fmt::format("'{}' is not a source that can be installed", excerpt(source)),
                   "only npm packages can be",
                   "write npm:PACKAGE, or run your own command with mcphub add NAME -- COMMAND");
  }
  auto spec = registry::parse_npm_spec(source.substr(npm.size()));
  if (!spec) co_return fail(spec.error());
  if (order.server.name().empty()) order.server.set_name(registry::server_name_for(spec->name));
  order.server.mutable_package()->set_kind("npm");
  order.server.mutable_package()->set_name(spec->name);
  auto held = claim_new(order.server);
  if (!held) co_return fail(held.error());

  co_await discard(home_.packages() / order.server.name());
  auto done = co_await fetch_and_add(*spec, order);
  const fs::path folder = home_.packages() / order.server.name();
  co_await discard(!done || order.dry_run ? folder : folder / unsettled_mark);
  co_return done;
}

Task<Result<>> Installer::fetch_and_add(registry::NpmSpec spec, Order& order) {
  const fs::path staging = home_.packages() / order.server.name() / "staging";
  if (auto made = make_private_directory(staging); !made) co_return made;
  if (auto marked = write_file(staging.parent_path() / unsettled_mark, {}); !marked) co_return marked;
  order.fetch.progress("Fetching " + spec.text(), false);
  auto fetched = co_await registry::fetch_npm(spec, staging, order.fetch, order.dry_run);
  if (!fetched) co_return fail(fetched.error().within("could not fetch " + spec.text()));

  store::v1::Package& package = *order.server.mutable_package();
  package.set_version(fetched->version);
  package.set_integrity(fetched->integrity);
  package.set_folder(order.server.name() + "/" + fetched->version);
  package.set_program(fetched->program);
  package.set_scripts_allowed(order.fetch.allow_scripts);
  if (fetched->skipped_scripts)
    order.fetch.progress("It has install scripts, which run only with --allow-scripts", false);
  if (order.dry_run) co_return Result<>();

  if (auto moved = co_await offload([&] { return move_into_place(staging, home_.packages() / package.folder()); });
      !moved)
    co_return moved;
  order.fetch.progress(fmt::format("Starting {}@{}", spec.name, fetched->version), false);
  auto done = co_await try_and_store(order);
  if (!done && fetched->skipped_scripts)
    done.error().hint = "it may need its install scripts: if you trust it, add --allow-scripts";
  co_return done;
}

Task<Result<>> Installer::try_and_store(const Order& order) {
  const std::string& name = order.server.name();
  const bool had_data = path_exists(home_.data() / name);
  std::shared_ptr<supervisor::ServerRunner> trial;
  std::optional<store::v1::Directory> directory;
  Result<> done;
  if (order.check) {
    trial = supervisor_.begin_trial(
        std::make_shared<supervisor::ServerSpec>(order.server, *store::read_settings<store::ServerSettings>({})));
    if (auto listed = co_await trial->start_and_list(order.user, order.fetch.stop)) {
      directory = std::move(*listed);
    } else {
      done = fail(listed.error().within(fmt::format("could not start '{}'", name)));
    }
  }
  if (done) done = co_await store::create_server(store_, order.server, std::move(directory));
  if (done) co_await await_snapshot_();
  if (trial) co_await supervisor_.end_trial(trial);
  if (!done && !had_data) co_await discard(home_.data() / name);
  if (done) log::info("server.added", {{"server", name}, {"user", order.user}});
  co_return done;
}

Task<Result<std::string>> Installer::remove(std::string name, bool purge) {
  if (!mcp::check_server_name(name)) co_return fail(store::no_such_server(name));
  auto held = claim(name);
  if (!held) co_return fail(held.error());
  const fs::path data = home_.data() / name;
  if (auto runner = supervisor_.find(name)) {
    if (runner->spec().record.has_package()) std::ignore = write_file(home_.packages() / name / unsettled_mark, {});
    if (auto deleted = co_await store::delete_server(store_, name); !deleted) co_return fail(deleted.error());
    co_await await_snapshot_();
    co_await runner->shut_down();
    co_await discard(home_.packages() / name);
    log::info("server.removed", {{"server", name}});
  } else if (!purge || !path_exists(data)) {
    co_return fail(store::no_such_server(name));
  }
  if (purge) {
    if (auto removed = co_await offload([&] { return remove_tree(data); }); !removed) co_return fail(removed.error());
  }
  co_return path_exists(data) ? data.string() : "";
}

Task<Result<>> Installer::clear_user(std::string user) {
  for (const fs::path& folder : list_directory(home_.data())) {
    if (auto runner = supervisor_.find(folder.filename().native())) co_await runner->wait_while_stopping();
  }
  co_return co_await set_user_data_aside(home_, std::move(user));
}

Task<Result<>> Installer::sweep() {
  auto servers = co_await store_.scan(store::key::servers);
  if (!servers) co_return fail(servers.error());
  std::set<fs::path> in_use;
  for (const store::Entry& entry : *servers)
    in_use.insert(home_.packages() / entry.key.substr(store::key::servers.size()));
  for (const fs::path& folder : list_directory(home_.packages())) {
    if (!path_exists(folder / unsettled_mark)) continue;
    if (!in_use.contains(folder)) log::info("install.swept", {{"folder", folder.native()}});
    co_await discard(in_use.contains(folder) ? folder / unsettled_mark : folder);
  }
  co_await sweep_session_data(home_, store_);
  co_return co_await store::sweep_directories(store_);
}

}  // namespace mcphub::install
