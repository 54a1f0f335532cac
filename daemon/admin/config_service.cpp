#include <fmt/format.h>
#include <algorithm>
#include <deque>
#include "common/base/text.h"
#include "daemon/admin/orders.h"
#include "daemon/admin/server_status.h"
#include "daemon/config/plan.h"
#include "daemon/config/reading.h"
#include "daemon/config/writing.h"
#include "daemon/policy/rule_store.h"

namespace mcphub::admin {
namespace {

Task<Result<config::Present>> present_of(Hub& hub) {
  co_await hub.snapshots.settled();
  co_return co_await config::read_present(hub.store, hub.snapshots.current(), hub.registries.own(), hub.home);
}

Task<Result<>> export_configuration(Context& context, const v1::ExportRequest& /*request*/,
                                    v1::ExportResponse& response) {
  const auto present = co_await present_of(context.hub);
  if (!present) co_return fail(present.error());
  co_await run_blocking([&] {
    response.set_file(config::write_configuration(present->configuration));
    response.set_lock(config::write_lock(present->lock));
  });
  response.mutable_warnings()->Add(present->warnings.begin(), present->warnings.end());
  co_return Result<>();
}

Result<config::Wish> read_wish(const v1::ApplyRequest& request, const std::string& user) {
  auto name = [](const std::string& given, const char* usual) { return given.empty() ? usual : excerpt(given, 500); };
  auto configuration =
      config::read_configuration(request.file(), name(request.file_name(), "mcphub.toml"), request.caller_directory());
  auto lock = configuration ? config::read_lock(request.lock(), name(request.lock_name(), "mcphub.lock"))
                            : fail(configuration.error());
  if (!lock) return fail(lock.error());
  // A failed copy or redirection leaves such a file.
  if (request.prune() && trim(without_bom(request.file())).empty())
    return fail(ErrorCode::invalid, configuration->file_name + " is empty, so --prune would remove everything", {},
                "if that is meant, write format = 1 in it");
  return config::Wish{std::move(*configuration), std::move(*lock), request.prune(), request.no_check(), user};
}

/// It holds for the hub as it is when this ends.
Task<Result<config::Plan>> plan_for(Hub& hub, const config::Wish& wish) {
  for (int attempts_left = 10; attempts_left > 0; --attempts_left) {
    const auto present = co_await present_of(hub);
    if (!present) co_return fail(present.error());
    auto plan = co_await offload([&] { return config::make_plan(wish, *present, hub.vault); });
    co_await hub.snapshots.settled();
    if (present->still_holds(*hub.snapshots.current())) co_return plan;
  }
  co_return fail(ErrorCode::conflict, "the hub's configuration keeps changing", {}, "try again");
}

using Steps = google::protobuf::RepeatedPtrField<v1::ApplyResponse::Step>;

Result<> check_same_steps(const Steps& shown, const Steps& now) {
  auto bytes = [](const v1::ApplyResponse::Step& step) { return step.SerializeAsString(); };
  if (std::ranges::equal(shown, now, {}, bytes, bytes)) return {};
  return fail(ErrorCode::conflict, "nothing was applied", "the hub has changed since the plan was made",
              "run the command again");
}

Task<Result<>> prepare_server(Context& context, const v1::ApplyRequest& request, const config::Wish& wish,
                              const config::Plan& plan, const std::string& name, install::Preparation& into) {
  const auto& [entry, line] = wish.configuration.servers.at(name);
  if (wish.lock.servers.contains(name)) into.pin = wish.lock.servers.at(name).value;
  for (const auto& [secret, at] : wish.configuration.personal_secrets) into.personal_secrets.insert(secret);
  into.registries = plan.registry_urls;
  into.has_all_grants = config::names_its_paths(entry);

  install::Order order = make_order(context, name, request.caller_path());
  order.server = entry;
  order.server.clear_package();
  order.server.mutable_command()->set_search_path(request.caller_path());
  order.directory = request.caller_directory().empty() ? "/" : request.caller_directory();
  order.home = request.caller_home().empty() ? user_directory().native() : request.caller_home();
  order.server.mutable_grants()->set_user_home(order.home);
  order.max_bundle = plan.settings.max_bundle;
  order.approved = {plan.settings.approved_sources};
  order.check = !request.no_check() && !entry.stopped();
  order.yes = true;
  order.show_plan = [](const registry::Plan&, const std::string&, const std::string&) {};
  order.preparation = &into;
  order.fetch.allow_scripts = entry.package().scripts_allowed();
  order.fetch.environment = installer_environment(request.installer_env(), request.caller_path());
  order.fetch.progress = [&](const std::string& text, bool /*transient*/) {
    v1::ApplyResponse report;
    report.set_progress(valid_utf8(fmt::format("{}: {}", name, text)));
    if (context.responses.backlog() == 0) context.responses.write(report);
  };

  const auto source =
      config::with_secrets(entry.origin().source(), *context.hub.snapshots.current(), context.hub.vault);
  if (source && entry.has_origin()) order.server.mutable_origin()->set_source(*source);
  into.server.set_name(name);
  const auto done = source ? co_await context.hub.installer.prepare(order) : fail(source.error());
  if (!done)
    co_return fail(
        config::at_line(wish.configuration.file_name, line,
                        done.error().within(fmt::format("nothing was applied, because of the server '{}'", name))));
  *into.server.mutable_settings() = entry.settings();
  into.server.set_stopped(entry.stopped());
  into.server.set_applied(config::applied_hash(entry, into.server, *context.hub.snapshots.current()));
  co_return Result<>();
}

Task<Result<>> carry_out(Context& context, const v1::ApplyRequest& request, const config::Wish& wish,
                         const config::Plan& plan) {
  Hub& hub = context.hub;
  std::deque<install::Preparation> preparations;
  std::vector<const install::Preparation*> prepared;
  Result<> done;
  for (auto name = plan.to_prepare.begin(); done && name != plan.to_prepare.end(); ++name) {
    prepared.push_back(&preparations.emplace_back());
    done = co_await prepare_server(context, request, wish, plan, *name, preparations.back());
  }
  // Fetching takes long, and users, rules and settings may have changed meanwhile. From here on they wait.
  Subscription alone = done ? co_await hub.turns.take_alone() : nullptr;
  auto last = done ? co_await plan_for(hub, wish) : fail(done.error());
  if (const auto same = last ? check_same_steps(plan.report.steps(), last->report.steps()) : Result<>(); !same)
    last = fail(same.error());
  if (last && context.stop.stop_requested()) last = fail(ErrorCode::cancelled, "the apply was cancelled");
  std::map<std::string, std::string> manifests;
  for (const install::Preparation* one : prepared) {
    if (last && !one->pin.manifest.empty())
      manifests[config::borrowed_manifest_key(one->server.origin())] = one->pin.manifest;
  }
  for (const auto& [key, manifest] : manifests) last->changes.puts.push_back({key, manifest});
  done = last ? co_await hub.installer.commit(prepared, last->to_remove, std::move(last->changes)) : fail(last.error());
  alone.reset();
  if (!done) {
    co_await hub.installer.abandon(prepared);
    co_return done;
  }

  for (const v1::ApplyResponse::Step& step : plan.report.steps()) {
    if (step.kind() == "registry") std::ignore = co_await hub.registries.forget(step.name());
  }
  for (const std::string& name : last->to_remove) std::ignore = co_await policy::forget_consents(hub.store, {}, name);
  for (const std::string& name : plan.to_prepare) {
    const auto runner = hub.supervisor.find(name);
    if (runner && !request.no_check() && runner->spec().of_users.contains(context.caller.user))
      std::ignore = co_await list_for(hub, name, context.caller.user, context.stop);
  }
  co_await hub.snapshots.settled();
  co_return Result<>();
}

Task<Result<>> apply_configuration(Context& context, const v1::ApplyRequest& request) {
  const auto wish = co_await offload([&, user = context.caller.user] { return read_wish(request, user); });
  if (!wish) co_return fail(wish.error());
  const auto held = request.dry_run() ? Subscription() : context.hub.installer.hold_all("an apply");
  const auto plan = held ? co_await plan_for(context.hub, *wish) : fail(held.error());
  if (!plan) co_return fail(plan.error());
  if (auto same = request.agreed().empty() ? Result<>() : check_same_steps(request.agreed(), plan->report.steps());
      !same)
    co_return same;
  context.responses.write(plan->report);
  context.note = plan->report.steps().empty() ? "Nothing was changed" : "";
  if (request.dry_run() || plan->report.steps().empty()) co_return Result<>();

  if (auto done = co_await carry_out(context, request, *wish, *plan); !done) co_return done;
  for (const v1::ApplyResponse::Step& step : plan->report.steps())
    context.note += fmt::format("{} {} {}; ", step.action(), step.kind(), step.name());
  v1::ApplyResponse last;
  last.set_applied(true);
  context.responses.write(last);
  co_return Result<>();
}

}  // namespace

void add_config_service(Methods& methods) {
  methods.add(export_configuration);
  methods.add(apply_configuration);
}

}  // namespace mcphub::admin
