#include "daemon/install/installer.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/mcp/naming.h"
#include "daemon/install/containers.h"
#include "daemon/install/instance_data.h"
#include "daemon/install/releases.h"
#include "daemon/store/records.h"
#include "daemon/store/servers.h"
#include "daemon/supervisor/sandboxing.h"

namespace mcphub::install {
namespace {

/// Adds to the hint of a server that wants a credential which its manifest calls optional.
void suggest_inputs(const registry::Plan& plan, Error& error) {
  if (error.code != ErrorCode::unauthenticated || !store::secrets_of(plan.server).empty()) return;
  if (auto input = std::ranges::find_if(plan.inputs, &registry::Input::secret); input != plan.inputs.end())
    error.hint = fmt::format("give it one with --set {}=VALUE", excerpt(input->name, 60));
}

/// Empty if every granted path is there. A missing one is most often a slip.
std::string missing_grant(const store::v1::Server& server) {
  for (const auto* paths : {&server.grants().read(), &server.grants().write()}) {
    if (const auto found = std::ranges::find_if_not(*paths, path_exists); found != paths->end())
      return excerpt(*found) + " does not exist";
  }
  return {};
}

/// Has the plan fetch the version that a lock names, if it is for that package at all.
Result<> follow_pin(const Pin& pin, registry::Plan& plan, const Home& home) {
  if (plan.server.has_package() && plan.kind != "mcpb") {
    store::v1::Package& package = *plan.server.mutable_package();
    if (!pin.version.empty()) package.set_version(pin.version);
    if (plan.kind == "oci") package.set_integrity(pin.integrity);
  }
  return pin.check_package(Pin::of(plan.server, home));
}

/// Says what failed, and keeps the error's own words on lines of their own.
Error about(std::string what, const Error& error) {
  if (error.message.starts_with("could not ") || error.code == ErrorCode::exists) return error;
  const char* joint = error.cause.contains('\n') || error.cause.contains(": ") ? "\n" : ": ";
  return {error.code, std::move(what), error.message + (error.cause.empty() ? "" : joint + error.cause), error.hint};
}

}  // namespace

Result<Installer::Claim> Installer::claim(const std::string& name, bool is_new) {
  if (auto named = mcp::check_server_name(name); !named)
    return fail(is_new ? named.error() : store::no_such_server(name));
  if (!held_for_.empty())
    return fail(ErrorCode::conflict, "the hub is busy with " + held_for_, {}, "wait for that to end");
  if (is_new && supervisor_.find(name)) return fail(store::server_exists(name));
  if (!claimed_.insert(name).second) {
    return fail(ErrorCode::conflict, fmt::format("'{}' is already being installed, updated or removed", name), {},
                "wait for that to end");
  }
  return Claim(nullptr, [this, name](void*) { claimed_.erase(name); });
}

Task<Result<>> Installer::check_sandbox(const store::v1::Server& server, std::stop_token stop) {
  if (!supervisor::is_sandboxed(server)) co_return Result<>();
  co_return co_await process::try_sandbox(supervisor::forbidden_to(server.grants(), home_), server.grants().net(),
                                          std::move(stop));
}

Task<Result<>> Installer::change_grants(std::string name, std::function<void(store::v1::Grants&)> change,
                                        std::stop_token stop) {
  auto held = claim(name, false);
  auto server = held ? co_await store::read_server(store_, name) : fail(held.error());
  if (!server) co_return fail(server.error());
  if (server->has_remote() || server->has_container()) {
    co_return fail(ErrorCode::failed, fmt::format("'{}' has no sandbox of the hub's", name),
                   server->has_remote() ? "it is a remote server"
                                        : "a container's mounts and network are set when it is installed");
  }
  change(*server->mutable_grants());
  auto spec = co_await checked_spec(*server, {}, {});
  auto done = spec ? co_await check_sandbox(*server, std::move(stop)) : fail(spec.error());
  if (!done) co_return done;
  done = co_await store::update_server(store_, name, [&](store::v1::Server& stored) {
    *stored.mutable_grants() = (*spec)->record.grants();
    // A rollback must not bring back what was taken away.
    if (stored.has_previous()) change(*stored.mutable_previous()->mutable_grants());
    stored.set_release(hex(random_bytes(8)));
    return Result<>();
  });
  if (done) co_await await_snapshot_();
  co_return done;
}

Task<Result<>> Installer::add(Order& order, Secrets secrets) {
  auto held = claim(order.server.name(), true);
  if (!held) co_return fail(held.error());
  if (auto possible = co_await check_sandbox(order.server, order.fetch.stop); !possible) co_return possible;
  co_return co_await try_and_store(order, order.server, std::move(secrets), true);
}

Task<Result<Outcome>> Installer::install(Order& order) {
  auto outcome = co_await bring(order, {.server = order.server}, nullptr);
  if (outcome) co_return outcome;
  co_return fail(about("could not install " + excerpt(shown_source(order.server.origin().source())), outcome.error()));
}

Task<Result<Outcome>> Installer::update(Order& order) {
  const std::string& name = order.server.name();
  auto held = claim(name, false);
  auto current = held ? co_await store::read_server(store_, name) : fail(held.error());
  if (!current) co_return fail(current.error());
  if (!current->has_origin())
    co_return fail(ErrorCode::failed, fmt::format("'{}' was added, so the hub knows no versions of it", name), {},
                   "after changing it, run mcphub restart " + name);
  order.fetch.allow_scripts = order.fetch.allow_scripts || current->package().scripts_allowed();
  auto outcome = co_await bring(order, inherit(*current, order.server), &*current);
  if (outcome) co_return outcome;
  Error error = about(fmt::format("could not update '{}'", name), outcome.error());
  if (error.hint.empty()) error.hint = "it stays as it was";
  co_return fail(error);
}

Task<Result<Outcome>> Installer::bring(Order& order, registry::Circumstances circumstances,
                                       const store::v1::Server* current) {
  auto secrets = co_await store::read_all<store::v1::Secret>(store_, store::key::secrets);
  auto folder = secrets ? folders_.make_staging() : fail(secrets.error());
  if (!folder) co_return fail(folder.error());
  const Staging staging{home_, order, *folder};
  for (const store::v1::Secret& secret : *secrets) {
    if (current == nullptr || secret.made_for() != current->name()) circumstances.taken_secrets.insert(secret.name());
  }
  circumstances.directory = order.directory;
  circumstances.home = order.home;

  auto found = co_await find_source(registries_, circumstances.server.origin(),
                                    current != nullptr ? std::optional(order.version) : std::nullopt, *folder, order);
  if (found) circumstances.server.mutable_origin()->set_registry(found->registry);
  auto plan = found ? co_await staging.plan(*found, circumstances) : fail(found.error());
  auto outcome = plan ? co_await decide(staging, *found, *plan, current) : fail(plan.error());

  const bool goes_on = outcome && (outcome->kind == Outcome::needs_inputs || outcome->kind == Outcome::needs_approval);
  if (plan && plan->kind == "mcpb" && !goes_on) co_await discard(staging.kept_download(*plan));
  co_await discard(*folder);
  co_return outcome;
}

Task<Result<Outcome>> Installer::decide(const Staging& staging, const Found& found, registry::Plan plan,
                                        const store::v1::Server* current) {
  const Order& order = staging.order;
  // A dry run changes nothing, so it need not keep others off the name.
  auto held = current != nullptr || order.preparation != nullptr ? Claim() : claim(plan.server.name(), true);
  if (!held) co_return fail(held.error());
  if (order.dry_run) held->reset();
  if (!plan.missing.empty() && order.interactive) co_return Outcome{Outcome::needs_inputs, std::move(plan)};
  if (!plan.missing.empty()) co_return fail(registry::inputs_missing(plan));
  if (auto spec = co_await checked_spec(plan.server, plan.new_secrets, order); !spec) co_return fail(spec.error());

  if (order.preparation != nullptr) {
    if (auto pinned = follow_pin(order.preparation->pin, plan, home_); !pinned) co_return fail(pinned.error());
  }
  if (current != nullptr || ((order.dry_run || !order.expected_plan.empty()) && found.manifest.is_direct)) {
    if (auto resolved = co_await staging.resolve(plan, current != nullptr ? current->package() : store::v1::Package());
        !resolved)
      co_return fail(resolved.error());
  }
  if (current != nullptr && plan.new_secrets.empty() && is_same_release(plan.server, *current))
    co_return Outcome{Outcome::unchanged, std::move(plan)};

  plan.warnings.insert(plan.warnings.end(), found.warnings.begin(), found.warnings.end());
  if (std::string missing = missing_grant(plan.server); !missing.empty()) plan.warnings.push_back(std::move(missing));
  const std::string id = plan_id(plan);
  if (order.approved_plan != id) order.show_plan(plan, id, found.publisher());
  if (order.dry_run) co_return Outcome{Outcome::planned, std::move(plan)};
  if (!order.expected_plan.empty() && order.expected_plan != id) co_return Outcome{Outcome::replanned, std::move(plan)};

  // Whoever took over a registry's entry could otherwise have the stored credentials sent anywhere.
  const bool moves = current != nullptr && identity_of(plan.server) != identity_of(*current);
  const std::string change =
      moves ? fmt::format("it was {}, and would now be {}", identity_of(*current), identity_of(plan.server)) : "";
  if (!order.yes && order.approved_plan != id) {
    if (order.interactive && (moves || (current == nullptr && found.is_strangers())))
      co_return Outcome{Outcome::needs_approval, std::move(plan),
                        moves ? fmt::format("Update, though {}?", change) : "Install it?"};
    if (moves) co_return fail(ErrorCode::failed, change, {}, "if that is right, add --yes");
  }
  co_return co_await carry_out(staging, std::move(plan), current);
}

Task<Result<Outcome>> Installer::carry_out(const Staging& staging, registry::Plan plan,
                                           const store::v1::Server* current) {
  const Order& order = staging.order;
  store::v1::Server& server = plan.server;
  if (auto possible = co_await check_sandbox(server, order.fetch.stop); !possible) co_return fail(possible.error());
  const auto skipped_scripts = co_await staging.fetch(plan);
  if (!skipped_scripts) co_return fail(skipped_scripts.error());
  if (current != nullptr && plan.new_secrets.empty() && is_same_release(server, *current))
    co_return Outcome{Outcome::unchanged, std::move(plan)};
  if (*skipped_scripts) order.fetch.progress("It has install scripts, which run only with --allow-scripts", false);

  // Calls may still be finishing on the version before the present one, whose folder then waits for the next sweep.
  const auto runner = supervisor_.find(server.name());
  const bool may_tidy = order.preparation == nullptr && (!runner || !runner->has_outgoing());
  Result<> done;
  if (server.has_container()) done = co_await enrol_engine(store_, server, order.fetch.environment);
  if (done && server.has_package() && !server.has_container()) {
    done = co_await folders_.settle(staging.folder, server);
  } else if (done && current != nullptr && !current->previous().package().folder().empty()) {
    done = co_await folders_.mark(server.name());
  }
  if (done && order.preparation != nullptr)
    done = order.preparation->pin.check_package(co_await offload([&] { return Pin::of(server, home_); }));

  if (done) {
    order.fetch.progress(server.has_remote()
                             ? "Connecting to " + identity_of(server)
                             : fmt::format("Starting {}@{}", shown_source(server.package().name()), version_of(server)),
                         false);
    done = co_await try_and_store(order, server, plan.new_secrets, current == nullptr);
  }
  if (may_tidy) co_await folders_.tidy(server.name());
  if (done) co_return Outcome{Outcome::done, std::move(plan)};
  if (*skipped_scripts) done.error().hint = "it may need its install scripts: if you trust it, add --allow-scripts";
  if (const std::string missing = missing_grant(server); !missing.empty())
    done.error().hint = missing + "; make it, or give another path";
  suggest_inputs(plan, done.error());
  co_return fail(done.error());
}

Task<Result<>> Installer::roll_back(const Order& order) {
  const std::string& name = order.server.name();
  auto held = claim(name, false);
  auto current = held ? co_await store::read_server(store_, name) : fail(held.error());
  if (!current) co_return fail(current.error());
  if (!current->has_previous())
    co_return fail(ErrorCode::failed, fmt::format("'{}' has no earlier version", name), "it has not been updated",
                   fmt::format("choose one with mcphub update {} --to VERSION", name));
  store::v1::Server earlier = current->previous();
  *earlier.mutable_settings() = current->settings();
  Secrets restored;
  for (const store::v1::Secret& old : earlier.replaced_secrets()) {
    auto entry = co_await store_.get(store::key::secrets + old.name());
    if (!entry) co_return fail(entry.error());
    // A value that was set since the update is the newer word.
    const auto now = store::decode<store::v1::Secret>(entry->value_or(store::Entry()));
    if (auto value = vault_.reveal(old); value && now && now->updated_ms() == old.updated_ms())
      restored[old.name()] = *value;
  }
  co_return co_await try_and_store(order, std::move(earlier), std::move(restored), false);
}

Task<Result<std::string>> Installer::remove(std::string name, bool purge) {
  auto held = claim(name, false);
  if (!held) co_return fail(held.error());
  const fs::path data = home_.data() / name;
  if (auto runner = supervisor_.find(name)) {
    if (path_exists(home_.packages() / name)) std::ignore = co_await folders_.mark(name);
    if (auto deleted = co_await store::delete_server(store_, name); !deleted) co_return fail(deleted.error());
    if (auto dropped = co_await identity::drop_secrets_made_for(store_, name); !dropped)
      co_return fail(dropped.error());
    co_await await_snapshot_();
    co_await runner->shut_down();
    co_await folders_.tidy(name);
    log::info("server.removed", {{"server", name}});
  } else if (!purge || !path_exists(data)) {
    co_return fail(store::no_such_server(name));
  }
  if (purge) {
    co_await supervisor_.await_removal(name);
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

Task<bool> Installer::tidy(std::string name) {
  const auto runner = supervisor_.find(name);
  const auto held = claim(name, false);
  if (!held || (runner && runner->has_outgoing()) || !co_await folders_.mark(name)) co_return false;
  co_await folders_.tidy(name);
  co_return true;
}

Task<Result<>> Installer::sweep(bool is_whole) {
  if (is_whole) co_await folders_.sweep();
  co_await discard(downloads_folder(home_));
  co_await sweep_containers(store_, home_);
  if (is_whole) co_await sweep_session_data(home_, store_);
  co_return co_await store::sweep_directories(store_);
}

}  // namespace mcphub::install
