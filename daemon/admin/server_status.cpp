#include "daemon/admin/server_status.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <ranges>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/net/url.h"
#include "daemon/admin/other_nodes.h"
#include "daemon/admin/trust_warnings.h"
#include "daemon/gateway/personal.h"
#include "daemon/install/releases.h"
#include "daemon/store/servers.h"
#include "daemon/supervisor/launch.h"

namespace mcphub::admin {

namespace {

void describe_grants(const store::v1::Grants& stored, v1::Grants& grants) {
  *grants.mutable_read() = stored.read();
  *grants.mutable_write() = stored.write();
  grants.set_net(stored.net().empty() && stored.sandbox() ? "public" : stored.net());
  grants.set_sandbox(stored.sandbox());
}

supervisor::ServerStatus status_on_all_nodes(const Context& context, const supervisor::ServerRunner& runner) {
  supervisor::ServerStatus all = runner.status(context.caller.user);
  for (auto& instance : all.instances) instance.node = context.hub.node == nullptr ? "" : context.hub.node->name();
  const auto [first, last] = context.elsewhere.equal_range(runner.spec().record.name());
  for (const auto& [name, other] : std::ranges::subrange(first, last)) {
    all.state = std::max(all.state, other.state);
    all.restarts += other.restarts;
    if (all.pid == 0) all.pid = other.pid;
    if (!all.last_error) all.last_error = other.last_error;
    if (!all.listing_error) all.listing_error = other.listing_error;
    all.unattributed = all.unattributed || other.unattributed;
    all.needs_login = all.needs_login || other.needs_login;
    all.refused.insert(other.refused.begin(), other.refused.end());
    all.instances.insert(all.instances.end(), other.instances.begin(), other.instances.end());
  }
  return all;
}

}  // namespace

void describe_record(const store::v1::Server& record, v1::ServerStatus& status) {
  status.set_name(record.name());
  // Never the arguments or the whole URL, which may hold credentials.
  if (record.has_remote()) {
    status.set_source(net::parse_url(shown(record.remote().url())).value_or(net::Url{.origin = "remote"}).origin);
  } else {
    status.set_source(record.has_package()
                          ? record.package().kind() + ":" + install::shown_source(record.package().name())
                          : shown(record.command().argv(0)));
  }
  status.set_version(install::version_of(record));
  status.set_previous_version(install::version_of(record.previous()));
  status.set_updatable(record.has_origin());
  status.set_confinement(record.has_remote()         ? "remote"
                         : record.has_container()    ? "container"
                         : record.grants().sandbox() ? "sandbox"
                                                     : "none");
  describe_grants(record.grants(), *status.mutable_grants());
}

void describe_plan(const store::v1::Server& record, const registry::Launch& launch, v1::Plan& plan) {
  const store::v1::Package& package = record.package();
  const store::v1::Origin& origin = record.origin();
  plan.set_name(record.name());
  plan.set_kind(origin.via());
  // A manifest's URL is public, and says whose the bundle is. The user's own may hold a credential.
  plan.set_package(package.name() == trim(origin.source()) ? install::shown_source(package.name()) : package.name());
  plan.set_version(install::version_of(record));
  plan.set_integrity(package.integrity());
  describe_grants(record.grants(), *plan.mutable_grants());
  // Which file a package's command is, is known only once it is fetched.
  if (package.program().empty() && (package.kind() == "npm" || package.kind() == "pypi"))
    plan.add_command(launch.is_module ? "python" : launch.program.empty() ? package.name() : launch.program);
  for (const std::string& word : supervisor::command_line(record)) plan.add_command(shown(word));

  auto visible = [](const std::string& value, bool is_users) {
    return is_users && !uses_secret(value) ? "(as given)" : shown(value);
  };
  for (const auto& [name, value] : record.command().environment())
    (*plan.mutable_environment())[name] = visible(value, origin.environment().contains(name));
  const store::v1::Remote& remote = record.has_remote() ? record.remote() : record.listener();
  plan.set_url(shown(remote.url()));
  for (const auto& header : remote.headers())
    (*plan.mutable_headers())[header.name()] = visible(
        header.value(), std::ranges::count(origin.headers(), header.name(), &store::v1::Remote::Header::name) > 0);
}

void describe_input(const registry::Input& input, v1::Input& into) {
  into.set_name(input.name);
  into.set_description(input.description);
  into.set_required(input.required && input.default_value.empty());
  into.set_secret(input.secret);
  into.set_default_value(input.default_value);
  into.mutable_choices()->Add(input.choices.begin(), input.choices.end());
  into.set_format(input.format);
  into.set_multiple(input.repeated);
}

Result<> describe_server(const Context& context, std::string_view name, v1::ServerStatus& status) {
  const Hub& hub = context.hub;
  const auto& servers = hub.snapshots.current()->servers;
  auto server = servers.find(name);
  auto runner = hub.supervisor.find(name);
  if (server == servers.end() || !runner) return fail(store::no_such_server(name));
  describe_record(server->second.spec->record, status);

  const gateway::Server& own = server->second.for_user(context.caller.user);
  static const gateway::Directory unlisted;
  const gateway::Directory& directory = own.directory->is_stand_in ? unlisted : *own.directory;
  status.set_personal(own.spec->is_personal());
  status.set_tool_count(static_cast<int>(
      std::ranges::count_if(directory.tools.all, [&](const gateway::Item& tool) { return directory.serves(tool); })));
  size_t bytes = 0;
  for (const gateway::Item& tool : directory.tools.all) {
    if (!directory.serves(tool)) continue;
    ++(*status.mutable_risks())[std::string(name_of(server->second.risk_of(tool)))];
    bytes += tool.definition.size();
  }
  constexpr size_t bytes_a_token = 4;
  status.set_definition_tokens(static_cast<int>(bytes / bytes_a_token));
  const auto& settings = server->second.spec->record.settings();
  status.set_default_decision(settings.contains("default") ? settings.at("default") : "ask-writes");
  if (directory.revision) status.set_revision(std::string(mcp::name_of(*directory.revision)));
  auto warn = [&](const char* code, std::string_view message) {
    v1::Warning& warning = *status.add_warnings();
    warning.set_code(code);
    warning.set_message(valid_utf8(message));
  };
  for (const std::string& message : directory.warnings) warn("definition-left-out", message);

  const supervisor::ServerStatus live = status_on_all_nodes(context, *runner);
  if (const std::string home = other_home(context, *own.spec);
      !home.empty() && !hub.node->parts().membership.is_live(home))
    warn("node-unavailable",
         fmt::format("your instance is on the node '{}', which is unavailable; see mcphub cluster status",
                     hub.node->parts().membership.name_of(home)));
  for (const auto& [code, message] : trust_warnings(server->second, live)) warn(code, message);
  const supervisor::ServerSpec& spec = *own.spec;
  const auto has_secrets = gateway::check_own_secrets(*hub.snapshots.current(), spec, context.caller.user);
  const bool is_rejected = live.needs_login && !spec.needs_logins() && !spec.personal_secrets.empty();
  const bool needs_login =
      !has_secrets || is_rejected ||
      (spec.needs_logins() && (live.needs_login || (spec.user.empty() && own.directory->is_stand_in) ||
                               hub.authorizer.has_lost_login(own.spec, context.caller.user)));
  if (needs_login)
    warn("needs-login", !has_secrets  ? has_secrets.error().message + "; " + has_secrets.error().hint
                        : is_rejected ? "it rejects your credential; " + spec.how_to_renew()
                                      : fmt::format("it needs a login; run mcphub authorize {}", name));
  if (spec.instances() != spec.settings.instances)
    warn("never-shared", "each user has their own credential for it, so instances=shared has no effect");
  const bool is_untroubled = live.state != supervisor::State::stopped && live.state <= supervisor::State::ready;
  status.set_state(std::string(name_of(needs_login && is_untroubled ? supervisor::State::needs_login : live.state)));
  status.set_pid(live.pid);
  status.set_restarts(live.restarts);
  if (live.last_error) status.set_last_error(valid_utf8(live.last_error->text()));
  if (const auto& error = live.listing_error)
    warn("listing-failed", error->text() + (error->hint.empty() ? "" : "; " + error->hint));
  if (live.unattributed) {
    warn("unattributed",
         fmt::format("its questions and log messages are held back, for it does not say which user they are for; to "
                     "relay them, run mcphub config set --server {} instances=per-user",
                     name));
  }
  for (const auto& instance : live.instances) {
    v1::InstanceStatus& entry = *status.add_instances();
    entry.set_user(instance.user);
    entry.set_state(std::string(name_of(instance.state)));
    entry.set_pid(instance.pid);
    entry.set_node(instance.node);
  }
  return {};
}

Task<std::optional<v1::Warning>> withdrawal_warning(Hub& hub, store::v1::Origin origin) {
  const auto reason = co_await hub.registries.withdrawal(std::move(origin));
  if (!reason) co_return std::nullopt;
  v1::Warning warning;
  warning.set_code("withdrawn");
  warning.set_message(
      Error{.message = "this version was withdrawn from its registry, so update or remove it", .cause = *reason}
          .text());
  co_return warning;
}

void describe_changes(const std::vector<store::Change>& changes, google::protobuf::RepeatedPtrField<v1::Change>& into) {
  for (const store::Change& change : changes) {
    v1::Change& entry = *into.Add();
    entry.set_kind(std::string(change.noun));
    entry.set_name(change.name);
    entry.set_change(std::array{"new", "changed", "wording", "removed"}.at(change.kind));
    entry.set_held(change.is_held());
    for (std::string& line : change.difference()) entry.add_difference(std::move(line));
  }
}

bool knows_server(const Context& context, const std::string& name) {
  const gateway::Snapshot& snapshot = *context.hub.snapshots.current();
  return name.empty() || (context.caller.admin ? snapshot.servers.contains(name)
                                               : gateway::View(snapshot, context.caller, {}).server(name) != nullptr);
}

Task<Result<>> list_for(Hub& hub, std::string server, std::string user, std::stop_token stop) {
  const auto runner = hub.supervisor.find(server);
  if (!runner) co_return fail(store::no_such_server(server));
  if (auto has_secrets = gateway::check_own_secrets(*hub.snapshots.current(), runner->spec(), user); !has_secrets)
    co_return has_secrets;
  const auto listed = co_await runner->start_and_list(std::move(user), std::move(stop));
  co_await hub.snapshots.settled();
  co_return listed ? Result<>() : fail(listed.error());
}

}  // namespace mcphub::admin
