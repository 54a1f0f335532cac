#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/mcp/naming.h"
#include "daemon/admin/method.h"
#include "daemon/admin/rule_checks.h"
#include "daemon/install/credential_mover.h"
#include "daemon/install/server_checks.h"
#include "daemon/policy/rule_store.h"
#include "daemon/supervisor/launch.h"
#include "mcphub/v1/servers.pb.h"

namespace mcphub::admin {
namespace {

constexpr int max_entries = 5000;

/// The entry as a server, with its credentials moved.
store::v1::Server server_from(const v1::HostEntry& entry, const v1::ImportServersRequest& request,
                              install::CredentialMover& mover) {
  store::v1::Server server;
  if (entry.has_remote()) {
    server.mutable_remote()->set_url(mover.value({}, entry.remote().url()));
    for (const auto& header : entry.remote().headers()) {
      auto& copy = *server.mutable_remote()->add_headers();
      copy.set_name(header.name());
      copy.set_value(mover.value(header.name(), header.value()));
    }
    return server;
  }
  store::v1::Command& command = *server.mutable_command();
  // Under its host it had the user's home, with whatever it keeps there.
  if (!request.caller_home().empty()) (*command.mutable_environment())["HOME"] = literal(request.caller_home());
  for (const auto& [name, value] : std::map<std::string, std::string>(entry.env().begin(), entry.env().end()))
    (*command.mutable_environment())[name] = mover.value(name, value);
  for (std::string& word : mover.command({entry.command().begin(), entry.command().end()}))
    command.add_argv(std::move(word));
  command.set_directory(entry.cwd());
  command.set_directory_is_optional(!entry.needs_cwd());
  command.set_search_path(request.caller_path());
  return server;
}

/// What two servers have in common exactly when they are the same one.
std::string essence_of(const store::v1::Server& record, const std::map<std::string, std::string>& secrets,
                       const std::string& home) {
  const auto server = supervisor::fill_in({.record = record, .secrets = secrets}, {});
  if (!server || server->has_package()) return {};
  const store::v1::Command& command = server->command();
  std::string url = server->remote().url();
  if (url.ends_with('/')) url.pop_back();
  std::vector<std::string> parts{json::quote(url),
                                 json::quote(command.directory_is_optional() ? "" : command.directory())};
  if (server->has_remote()) parts.pop_back();
  const bool is_runner = !command.argv().empty() && (command.argv(0) == "npx" || command.argv(0) == "uvx");
  bool is_runners_word = is_runner;
  for (std::string_view word : command.argv()) {
    if (is_runners_word && (word == "-y" || word == "--yes")) continue;
    if (is_runners_word && word != command.argv(0) && !word.starts_with('-')) {
      is_runners_word = false;
      if (word.ends_with("@latest")) word.remove_suffix(7);
    }
    parts.push_back(json::quote(word));
  }
  std::set<std::string> settings;
  for (const auto& [name, value] : command.environment()) {
    if (name != "HOME" || value != home) settings.insert(json::array({json::quote(name), json::quote(value)}));
  }
  for (const auto& header : server->remote().headers())
    settings.insert(json::array({json::quote(to_lower(header.name())), json::quote(header.value())}));
  parts.insert(parts.end(), settings.begin(), settings.end());
  return json::array(parts);
}

bool leaves_out(const v1::HostEntry& entry, const std::string& tool) {
  return std::ranges::count(entry.denied_tools(), tool) > 0 ||
         (entry.has_only_tools() && std::ranges::count(entry.only_tools(), tool) == 0);
}

bool is_denied(const gateway::Snapshot& snapshot, const policy::Rule& rule) {
  return snapshot.rules.contains(rule.id()) || std::ranges::any_of(snapshot.rules, [&](const auto& other) {
           return other.second.rule->said().text() == "deny " + shell_word(rule.said().target());
         });
}

/// One run of `ImportServers`.
class Import {
 public:
  Import(Context& context, const v1::ImportServersRequest& request) : context_(context), request_(request) {}

  /// Finds which entries and servers are the same. It is for a worker.
  void compare(const gateway::Snapshot& snapshot) {
    for (const auto& [name, server] : snapshot.servers) {
      names_.insert(name);
      v1::ImportServersResponse known;
      known.set_server(name);
      known.set_outcome("existing");
      known.set_stopped(server.spec->record.stopped());
      if (auto essence = essence_of(server.spec->record, server.spec->secrets, request_.caller_home());
          !essence.empty())
        settled_.emplace(std::move(essence), std::move(known));
    }
    for (const v1::HostEntry& entry : request_.entries()) {
      install::CredentialMover mover("x", {}, [](const std::string&) { return false; });
      const store::v1::Server server = server_from(entry, request_, mover);
      essences_.push_back(essence_of(server, mover.secrets, request_.caller_home()));
      if (!entry.disabled()) enabled_.insert(essences_.back());
      twins_[essences_.back()].push_back(&entry);
    }
  }

  Task<v1::ImportServersResponse> take(int number) {
    const v1::HostEntry& entry = request_.entries(number);
    const std::string& essence = essences_[number];
    const bool is_new = essence.empty() || !settled_.contains(essence);
    v1::ImportServersResponse report =
        is_new ? co_await add(entry, essence.empty() ? entry.disabled() : !enabled_.contains(essence))
               : settled_.at(essence);
    if (is_new) settled_[essence] = report;
    if (!is_new && report.outcome() == "imported") report.set_outcome("merged");
    if (!is_new) report.clear_secrets();
    report.set_file(entry.file());
    report.set_name(entry.name());
    *report.mutable_warnings() = entry.warnings();
    if (report.outcome() == "existing" && report.stopped() && !entry.disabled())
      report.add_warnings("it is stopped in the hub; run mcphub start " + report.server());
    if (report.outcome() != "failed") co_await deny_tools(entry, twins_.at(essence), report);
    co_return report;
  }

 private:
  Task<v1::ImportServersResponse> add(const v1::HostEntry& entry, bool stopped) {
    std::string stem = mcp::to_server_name(entry.name()).substr(0, 58);
    if (!mcp::check_server_name(stem)) stem = "server";
    std::string name = stem;
    for (int number = 2; names_.contains(name); ++number) name = fmt::format("{}-{}", stem, number);
    const auto snapshot = context_.hub.snapshots.current();
    install::CredentialMover mover(name, {entry.confidential().begin(), entry.confidential().end()},
                                   [&](const std::string& secret) { return snapshot->secrets.contains(secret); });
    install::Order order{.server = co_await offload([&] { return server_from(entry, request_, mover); }),
                         .user = context_.caller.user,
                         .check = !stopped && !request_.no_check(),
                         .fetch = {.stop = context_.stop},
                         .approved = {snapshot->settings.approved_sources}};
    order.server.set_name(name);
    order.server.set_stopped(stopped);
    const Result<> added =
        request_.dry_run() ? install::check_server({.record = order.server, .secrets = mover.secrets}, order.approved)
                           : co_await context_.hub.installer.add(order, mover.secrets);
    v1::ImportServersResponse report;
    report.set_outcome(added ? "imported" : "failed");
    if (!added) {
      report.set_reason(valid_utf8(supervisor::ServerSpec{.secrets = mover.secrets}.scrub(added.error().text())));
      co_return report;
    }
    names_.insert(name);
    report.set_server(name);
    report.set_stopped(stopped);
    for (const auto& [secret, value] : mover.secrets) report.add_secrets(secret);
    co_return report;
  }

  /// What a host was told to leave out stays out: for everyone, unless another host or the hub had it.
  Task<> deny_tools(const v1::HostEntry& entry, const std::vector<const v1::HostEntry*>& twins,
                    v1::ImportServersResponse& report) {
    std::set<std::string> denied(entry.denied_tools().begin(), entry.denied_tools().end());
    const auto snapshot = context_.hub.snapshots.current();
    if (const auto server = snapshot->servers.find(report.server());
        entry.has_only_tools() && server != snapshot->servers.end()) {
      const gateway::Directory& directory = *server->second.directory;
      for (const gateway::Item& tool : directory.tools.all) {
        if (leaves_out(entry, tool.name)) denied.insert(tool.name);
      }
      if (!directory.revision)
        report.add_warnings(
            fmt::format("it has not listed its tools, so it is not kept to {}; use mcphub deny for the others",
                        fmt::join(entry.only_tools(), ", ")));
    }
    if (entry.has_only_tools() && request_.dry_run() && report.outcome() != "existing")
      report.add_rules(fmt::format("deny all of {} but {}", report.server(), fmt::join(entry.only_tools(), ", ")));
    for (const std::string& tool : denied) {
      v1::Rule said;
      said.set_kind("deny");
      said.set_target(fmt::format("{}__{}", report.server(), tool));
      const bool is_for_all =
          report.outcome() != "existing" &&
          std::ranges::all_of(twins, [&](const v1::HostEntry* twin) { return leaves_out(*twin, tool); });
      if (!is_for_all && !entry.host().empty()) said.add_clients(entry.host());
      const auto rule = prepare_rule(context_, said, {});
      if (rule && (is_denied(*snapshot, *rule) || !rule_ids_.insert(rule->id()).second)) continue;
      if (rule) report.add_rules(rule->said().text());
      if (request_.dry_run()) continue;
      const auto saved = !rule ? fail(rule.error())
                         : snapshot->rules.size() + denied.size() > policy::max_rules
                             ? fail(ErrorCode::failed, "there would be too many rules")
                             : co_await policy::save_rule(context_.hub.store, *rule);
      if (!saved)
        report.add_warnings(fmt::format("its tool '{}' could not be denied: {}", excerpt(tool), saved.error().text()));
    }
    co_await context_.hub.snapshots.settled();
  }

  Context& context_;
  const v1::ImportServersRequest& request_;
  std::set<std::string> names_;
  std::set<std::string> rule_ids_;
  std::vector<std::string> essences_;                         ///< Of the entries.
  std::set<std::string> enabled_;                             ///< The essences that at least one host has switched on.
  std::map<std::string, v1::ImportServersResponse> settled_;  ///< By essence.
  std::map<std::string, std::vector<const v1::HostEntry*>> twins_;
};

Task<Result<>> import_servers(Context& context, const v1::ImportServersRequest& request) {
  if (request.entries_size() > max_entries)
    co_return fail(ErrorCode::invalid, fmt::format("at most {} entries can be imported at once", max_entries));
  Import import(context, request);
  co_await run_blocking([&, snapshot = context.hub.snapshots.current()] { import.compare(*snapshot); });
  std::vector<std::string> added;
  for (int number = 0; number < request.entries_size() && !context.stop.stop_requested(); ++number) {
    const v1::ImportServersResponse report = co_await import.take(number);
    if (report.outcome() == "imported") added.push_back(report.server());
    context.responses.write(report);
    co_await context.responses.flushed();
  }
  context.note = added.empty() ? "Nothing was added" : fmt::format("Added {}", fmt::join(added, ", "));
  co_return Result<>();
}

}  // namespace

void add_importing(Methods& methods) {
  methods.add(import_servers);
}

}  // namespace mcphub::admin
