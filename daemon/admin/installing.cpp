#include <fmt/format.h>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "daemon/admin/orders.h"
#include "daemon/admin/server_status.h"
#include "daemon/store/servers.h"

namespace mcphub::admin {
namespace {

using Headers = google::protobuf::RepeatedPtrField<v1::Remote::Header>;

void copy_headers(const Headers& given, google::protobuf::RepeatedPtrField<store::v1::Remote::Header>& into) {
  for (const auto& header : given) {
    auto& copy = *into.Add();
    copy.set_name(header.name());
    copy.set_value(typed(header.value()));
  }
}

void copy_grants(const v1::Grants& given, const std::string& caller_home, store::v1::Grants& grants) {
  grants.set_user_home(caller_home);
  *grants.mutable_read() = given.read();
  *grants.mutable_write() = given.write();
  grants.set_net(given.net());
  grants.set_sandbox(given.sandbox());
}

/// What `install` and `update` have in common.
template <class Request>
install::Order make_fetching_order(Context& context, const Request& request) {
  install::Order order = make_order(context, request.name(), request.caller_path());
  const v1::InstallChoices& choices = request.choices();
  store::v1::Origin& origin = *order.server.mutable_origin();
  origin.set_via(choices.via());
  origin.set_registry(choices.registry());
  copy_headers(choices.headers(), *origin.mutable_headers());
  for (const auto& given : choices.inputs()) {
    auto& input = *origin.add_inputs();
    input.set_key(given.key());
    input.set_value(typed(given.value()));
  }
  order.directory = choices.caller_cwd().empty() ? "/" : choices.caller_cwd();
  order.home = choices.caller_home().empty() ? user_directory().native() : choices.caller_home();

  order.dry_run = request.dry_run();
  order.interactive = choices.interactive();
  order.repeated = choices.repeated();
  order.approved_plan = choices.approved_plan();
  order.expected_plan = choices.expected_plan();
  order.yes = choices.yes();

  order.fetch.allow_scripts = request.allow_scripts();
  order.fetch.environment = installer_environment(request.installer_env(), request.caller_path());
  order.fetch.progress = [&context](const std::string& text, bool transient) {
    v1::InstallServerResponse report;
    report.set_progress(valid_utf8(text));
    report.set_transient(transient);
    if (!transient || context.responses.backlog() == 0) context.responses.write(report);
  };
  order.show_plan = [&context](const registry::Plan& plan, const std::string& id, const std::string& publisher) {
    v1::InstallServerResponse report;
    describe_plan(plan.server, plan.launch, *report.mutable_plan());
    report.mutable_plan()->set_id(id);
    report.mutable_plan()->set_extras(plan.launch.extras);
    report.mutable_plan()->set_python(plan.launch.python);
    report.mutable_plan()->set_publisher(publisher);
    report.mutable_plan()->mutable_warnings()->Add(plan.warnings.begin(), plan.warnings.end());
    context.responses.write(report);
  };
  return order;
}

/// How what another release lists differs from what hosts have been shown.
std::vector<store::Change> changes_in(const store::v1::Directory& stored, const store::v1::Directory& listed) {
  return store::changes_between(store::pinned_of(stored), listed);
}

Result<> report_outcome(Context& context, const Result<install::Outcome>& outcome) {
  if (!outcome) return fail(outcome.error());
  const registry::Plan& plan = outcome->plan;
  v1::InstallServerResponse last;
  Result<> described;
  last.set_question(outcome->question);
  last.set_unchanged(outcome->kind == install::Outcome::unchanged);
  for (const registry::Input& input : plan.missing) describe_input(input, *last.add_needed());
  if (outcome->kind == install::Outcome::planned) describe_record(plan.server, *last.mutable_server());
  if (outcome->kind == install::Outcome::done || last.unchanged())
    described = describe_server(context, plan.server.name(), *last.mutable_server());
  const v1::ServerStatus& server = last.server();
  context.note = outcome->kind == install::Outcome::done
                     ? fmt::format("{} is {} {}", server.name(), server.source(), server.version())
                     : "Nothing was changed";
  if (described) context.responses.write(last);
  return described;
}

Task<Result<>> add_server(Context& context, const v1::AddServerRequest& request, v1::AddServerResponse& response) {
  install::Order order = make_order(context, request.name(), request.caller_path());
  order.check = !request.no_check();
  copy_grants(request.grants(), request.caller_home(), *order.server.mutable_grants());
  store::v1::Command& command = *order.server.mutable_command();
  for (const std::string& word : request.command()) command.add_argv(typed(word));
  for (const auto& [name, value] : request.env()) (*command.mutable_environment())[name] = typed(value);
  command.set_directory(request.cwd().empty() ? request.caller_cwd() : request.cwd());
  command.set_directory_is_optional(request.cwd().empty());
  if (request.has_remote()) {
    store::v1::Remote& remote = *order.server.mutable_remote();
    remote.set_url(typed(request.remote().url()));
    remote.set_ca(request.remote().ca());
    remote.set_proxy(typed(request.remote().proxy()));
    copy_headers(request.remote().headers(), *remote.mutable_headers());
  }
  if (auto added = co_await context.hub.installer.add(order); !added) co_return added;
  auto described = describe_server(context, request.name(), *response.mutable_server());
  context.note = fmt::format("{} is {}", request.name(), response.server().source());
  co_return described;
}

Task<Result<>> install_server(Context& context, const v1::InstallServerRequest& request) {
  install::Order order = make_fetching_order(context, request);
  copy_grants(request.grants(), order.home, *order.server.mutable_grants());
  store::v1::Origin& origin = *order.server.mutable_origin();
  origin.set_source(request.source());
  for (const std::string& word : request.args()) origin.add_arguments(typed(word));
  for (const auto& [name, value] : request.env()) (*origin.mutable_environment())[name] = typed(value);
  co_return report_outcome(context, co_await context.hub.installer.install(order));
}

Task<Result<>> update_server(Context& context, const v1::UpdateServerRequest& request) {
  install::Order order = make_fetching_order(context, request);
  order.version = request.version();
  const auto stored = co_await store::read_directory(context.hub.store, request.name());
  if (!stored) co_return fail(stored.error());
  order.show_changes = [&](const store::v1::Directory& listed) {
    v1::InstallServerResponse report;
    describe_changes(changes_in(*stored, listed), *report.mutable_changes());
    if (!report.changes().empty()) context.responses.write(report);
  };
  co_return report_outcome(context, co_await context.hub.installer.update(order));
}

Task<Result<>> roll_back_server(Context& context, const v1::RollBackServerRequest& request,
                                v1::RollBackServerResponse& response) {
  install::Order order = make_order(context, request.name(), {});
  // What was installed stays approved.
  order.approved = {};
  const auto stored = co_await store::read_directory(context.hub.store, request.name());
  if (!stored) co_return fail(stored.error());
  order.show_changes = [&](const store::v1::Directory& listed) {
    describe_changes(changes_in(*stored, listed), *response.mutable_changes());
  };
  if (auto done = co_await context.hub.installer.roll_back(order); !done) co_return done;
  co_return describe_server(context, request.name(), *response.mutable_server());
}

}  // namespace

void add_installing(Methods& methods) {
  methods.add(add_server);
  methods.add(install_server);
  methods.add(update_server);
  methods.add(roll_back_server);
}

}  // namespace mcphub::admin
