// The part of `Installer` that changes several servers as one.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include "daemon/install/installer.h"
#include "daemon/install/releases.h"
#include "daemon/store/blobs.h"
#include "daemon/store/journal.h"
#include "daemon/store/pins.h"
#include "daemon/store/servers.h"

namespace mcphub::install {
namespace {

/// Two that have this in common list the same, but for their settings.
std::string what_runs(const store::v1::Server& server) {
  if (server.has_package())
    return fmt::format("{} {} {}", identity_of(server), version_of(server), server.package().integrity());
  return server.has_remote() ? server.remote().url() : fmt::format("{}", fmt::join(server.command().argv(), "\n"));
}

/// Adds the writes of one server in place of `present`, and gives whether its stored directory is to go.
Task<Result<bool>> stage_server(store::Store& store, const Preparation& prepared, const store::v1::Server* present,
                                store::Transaction& into) {
  store::v1::Server server = prepared.server;
  std::optional<store::v1::Directory> directory = prepared.directory;
  const bool is_same = present != nullptr && what_runs(*present) == what_runs(server);
  if (present != nullptr && present->has_origin() && server.has_origin()) {
    *server.mutable_previous() = *present;
    server.mutable_previous()->clear_previous();
    // A rollback must not bring back what was taken away.
    *server.mutable_previous()->mutable_grants() = server.grants();
  }
  // Other settings are no reason to believe other definitions, unless the lock vouches for them.
  if (is_same && directory && prepared.pin.definitions.empty()) {
    const auto stored = co_await store::read_directory(store, server.name());
    if (!stored) co_return fail(stored.error());
    const bool accepts = server.settings().contains("changes") && server.settings().at("changes") == "accept";
    if (!stored->revision().empty() && !accepts) store::keep_pins(*stored, *directory);
  }

  into.puts.push_back({store::key::servers + server.name(), server.SerializeAsString()});
  for (const store::v1::Secret& secret : prepared.secrets)
    into.puts.push_back({store::key::secrets + secret.name(), secret.SerializeAsString()});
  const std::string pointer = store::key::directories + server.name();
  if (directory) {
    const auto blob = co_await store::stage_blob(store, directory->SerializeAsString());
    if (!blob) co_return fail(blob.error());
    into.puts.push_back({pointer, blob->SerializeAsString()});
  } else if (!is_same) {
    into.deletes.push_back(pointer);
  }
  co_return directory || !is_same;
}

}  // namespace

Result<Subscription> Installer::hold_all(std::string work) {
  if (!held_for_.empty() || !claimed_.empty())
    return fail(ErrorCode::conflict,
                "the hub is busy with " + (held_for_.empty() ? "the server " + *claimed_.begin() : held_for_), {},
                "wait for that to end");
  held_for_ = std::move(work);
  return Subscription(nullptr, [this](void*) { held_for_.clear(); });
}

Task<Result<>> Installer::prepare(Order& order) {
  Preparation& preparation = *order.preparation;
  const std::string name = order.server.name();
  preparation.server.set_name(name);
  preparation.had_data = path_exists(home_.data() / name);
  order.fetch.dependencies = preparation.pin.dependencies;
  order.fetch.requirements = preparation.pin.requirements;
  if (order.server.has_origin()) {
    const auto outcome =
        co_await bring(order, {.server = order.server, .has_all_grants = preparation.has_all_grants}, nullptr);
    co_return outcome ? Result<>() : fail(outcome.error());
  }
  if (auto possible = co_await check_sandbox(order.server, order.fetch.stop); !possible) co_return possible;
  co_return co_await try_and_store(order, order.server, {}, true);
}

Task<Result<>> Installer::commit(std::vector<const Preparation*> prepared, std::set<std::string> removed,
                                 store::Transaction others) {
  std::set<std::string> relisted = removed;
  std::set<std::string> untidy = removed;
  std::vector<std::shared_ptr<supervisor::ServerRunner>> ending;
  for (const Preparation* one : prepared) {
    const std::string& name = one->server.name();
    const auto runner = supervisor_.find(name);
    const auto present = runner ? std::optional(runner->spec().record) : std::nullopt;
    const auto is_relisted = co_await stage_server(store_, *one, present ? &*present : nullptr, others);
    if (!is_relisted) co_return fail(is_relisted.error());
    if (*is_relisted) relisted.insert(name);
    // A folder that calls may still be finishing in waits for the next sweep.
    if (!runner || (!runner->has_outgoing() && one->server.has_origin())) untidy.insert(name);
    if (path_exists(home_.packages() / name)) std::ignore = co_await folders_.mark(name);
  }
  for (const std::string& name : removed) {
    others.deletes.insert(others.deletes.end(), {store::key::servers + name, store::key::directories + name});
    if (auto runner = supervisor_.find(name)) ending.push_back(std::move(runner));
    if (path_exists(home_.packages() / name)) std::ignore = co_await folders_.mark(name);
  }
  std::vector<store::v1::Blob> outdated;
  for (const std::string& name : relisted) {
    if (auto blob = co_await store::read_one<store::v1::Blob>(store_, store::key::directories + name); blob && *blob)
      outdated.push_back(**blob);
  }

  if (auto done = co_await store::commit_large(store_, std::move(others)); !done) co_return done;
  co_await await_snapshot_();
  for (const store::v1::Blob& blob : outdated) co_await store::drop_blob(store_, blob);
  for (const auto& runner : ending) co_await runner->shut_down();

  for (const std::string& name : untidy) co_await folders_.tidy(name);
  std::ignore = co_await store::drop_orphans(store_);
  co_return Result<>();
}

Task<> Installer::abandon(std::vector<const Preparation*> prepared) {
  for (const Preparation* one : prepared) {
    const std::string& name = one->server.name();
    if (const auto runner = supervisor_.find(name); !runner || !runner->has_outgoing()) co_await folders_.tidy(name);
    if (!one->had_data) co_await discard_trial_data(name);
  }
}

}  // namespace mcphub::install
