#include "daemon/install/replica.h"

#include <fmt/format.h>

#include "common/process/command.h"
#include "common/process/launch.h"
#include "daemon/install/containers.h"
#include "daemon/install/package_folders.h"
#include "daemon/install/pin.h"
#include "daemon/install/staging.h"
#include "daemon/store/blobs.h"
#include "mcphub/store/v1/cluster.pb.h"

namespace mcphub::install {
namespace {

Task<Result<>> fetch_as_pinned(const Staging& staging, const store::v1::Server& server) {
  const store::v1::Package& wanted = server.package();
  const std::string program = fs::path(wanted.program()).filename();
  registry::Plan plan{.kind = wanted.kind(),
                      .server = server,
                      .launch = {.program = program,
                                 .is_module = program == "python",
                                 .python = wanted.interpreter(),
                                 .installs_project = !wanted.interpreter().empty()}};
  if (auto unpacked = plan.kind == "mcpb" ? co_await staging.unpack(plan) : ""; !unpacked)
    co_return fail(unpacked.error());
  if (auto fetched = co_await staging.fetch(plan); !fetched) co_return fail(fetched.error());
  const store::v1::Package& found = plan.server.package();
  if (found.integrity() != wanted.integrity() || found.program() != wanted.program())
    co_return fail(ErrorCode::failed, "what this node got is not what was pinned",
                   fmt::format("its integrity is {}, and not {}", found.integrity(), wanted.integrity()));
  if (found.interpreter() != wanted.interpreter())
    co_return fail(ErrorCode::failed,
                   fmt::format("its Python is {} here, and not {}", found.interpreter(), wanted.interpreter()));
  co_return Result<>();
}

}  // namespace

Task<Result<>> share_pin(store::Store& store, Home home, store::v1::Server server) {
  const Pin pin = co_await offload([&] { return Pin::of(server, home); });
  store::v1::PackagePin record;
  record.mutable_dependencies()->insert(pin.dependencies.begin(), pin.dependencies.end());
  record.set_requirements(pin.requirements);
  record.set_created_ms(unix_millis());
  const auto done = co_await store.commit(
      {.puts = {{store::key::package_pins + server.package().folder(), record.SerializeAsString()}}});
  co_return done ? Result<>() : fail(done.error().within("the package could not be pinned for the other nodes"));
}

Task<Result<>> replicate(store::Store& store, Home home, store::v1::Server server, size_t max_bundle,
                         std::stop_token stop) {
  Order order{.max_bundle = max_bundle,
              .fetch = {.environment = process::own_environment(),
                        .allow_scripts = server.package().scripts_allowed(),
                        .progress = [](const std::string&, bool) {},
                        .stop = std::move(stop)}};
  order.fetch.environment["PATH"] = process::search_path(server.command().search_path());
  if (server.has_container()) {
    const auto& given = server.container().engine_environment();
    order.fetch.environment = {given.begin(), given.end()};
    auto enrolled = co_await enrol_engine(store, server, order.fetch.environment);
    co_return enrolled ? co_await fetch_as_pinned({home, order}, server) : enrolled;
  }
  const auto pin =
      co_await store::read_one<store::v1::PackagePin>(store, store::key::package_pins + server.package().folder());
  if (!pin) co_return fail(pin.error());
  if (!*pin)
    co_return fail(ErrorCode::failed, "the cluster has no pin of its package", {}, "remove it, and install it again");
  order.fetch.dependencies = {(*pin)->dependencies().begin(), (*pin)->dependencies().end()};
  order.fetch.requirements = (*pin)->requirements();

  const PackageFolders folders(home, store);
  const auto folder = folders.make_staging();
  if (!folder) co_return fail(folder.error());
  auto done = co_await fetch_as_pinned({home, order, *folder}, server);
  if (done) done = co_await folders.place(*folder, server);
  co_await discard(*folder);
  co_return done;
}

Task<Result<>> sweep_pins(store::Store& store, std::set<std::string> folders) {
  const auto entries = co_await store.scan(store::key::package_pins);
  if (!entries) co_return fail(entries.error());
  for (const store::Entry& entry : *entries) {
    const auto pin = store::decode<store::v1::PackagePin>(entry).value_or(store::v1::PackagePin());
    if (folders.contains(entry.key.substr(store::key::package_pins.size())) ||
        Duration(unix_millis() - pin.created_ms()) < store::staging_time)
      continue;
    if (auto done = co_await store.commit({.deletes = {entry.key}}); !done) co_return fail(done.error());
  }
  co_return Result<>();
}

}  // namespace mcphub::install
