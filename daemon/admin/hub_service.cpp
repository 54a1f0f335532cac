#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>
#include <set>
#include "common/base/text.h"
#include "daemon/admin/other_nodes.h"
#include "daemon/admin/server_status.h"
#include "daemon/store/servers.h"
#include "mcphub/v1/hub.pb.h"
#include "mcphub/version.h"

namespace mcphub::admin {
namespace {

using StoredValues = google::protobuf::Map<std::string, std::string>;
using SettingList = google::protobuf::RepeatedPtrField<v1::Setting>;

Task<Result<>> ping(Context& context, const v1::PingRequest& /*request*/, v1::PingResponse& response) {
  response.set_endpoint(context.hub.url());
  response.set_stopping(context.hub.gateway.is_draining());
  response.set_user(context.caller.user);
  response.set_role(context.caller.admin ? "admin" : "member");
  response.set_version(version);
  const identity::Accounts& accounts = context.hub.snapshots.current()->accounts;
  if (const auto user = accounts.users.find(context.caller.user); user != accounts.users.end()) {
    std::set<std::string> groups(user->second.groups().begin(), user->second.groups().end());
    groups.insert(user->second.sign_on_groups().begin(), user->second.sign_on_groups().end());
    for (const std::string& group : groups) {
      if (accounts.is_in(user->first, group)) response.add_groups(group);
    }
  }
  if (const auto& certificate = context.hub.certificates.current()) response.set_certificate(certificate->chain);
  co_return Result<>();
}

Task<Result<>> get_status(Context& context, const v1::GetStatusRequest& request, v1::GetStatusResponse& response) {
  response.set_endpoint(context.hub.url());
  response.set_pid(getpid());
  response.set_version(version);
  response.set_no_auth(context.hub.no_auth);
  response.set_admin_address(context.hub.admin_address);
  if (context.hub.node != nullptr) response.set_node(context.hub.node->name());
  for (std::string& warning : node_warnings(context.hub)) response.add_node_warnings(std::move(warning));
  if (const auto& fault = context.hub.audit.fault()) response.set_audit_error(valid_utf8(fault->text()));
  co_await survey_others(context, request.server());
  const auto snapshot = context.hub.snapshots.current();
  if (!request.server().empty() && !snapshot->servers.contains(request.server()))
    co_return fail(store::no_such_server(request.server()));
  for (const auto& [name, server] : snapshot->servers) {
    if (!request.server().empty() && name != request.server()) continue;
    if (auto described = describe_server(context, name, *response.add_servers()); !described) co_return described;
  }
  for (v1::ServerStatus& status : *response.mutable_servers()) {
    if (auto warning =
            co_await withdrawal_warning(context.hub, snapshot->servers.at(status.name()).spec->record.origin()))
      *status.add_warnings() = std::move(*warning);
  }
  co_return Result<>();
}

Task<Result<>> shut_down(Context& context, const v1::ShutdownRequest& /*request*/, v1::ShutdownResponse& response) {
  response.set_pid(getpid());
  context.hub.shut_down();
  co_return Result<>();
}

/// All of them if `keys` is empty.
template <class Settings>
Result<> list_settings(const StoredValues& values, const std::vector<std::string>& keys, SettingList& list) {
  for (const std::string& key : keys) {
    if (auto known = store::find_setting<Settings>(key); !known) return fail(known.error());
  }
  auto add = [&](const store::Setting<Settings>& setting, const std::string& key) {
    v1::Setting& entry = *list.Add();
    entry.set_key(key);
    entry.set_is_default(!values.contains(key));
    entry.set_value(entry.is_default() ? std::string(setting.default_value) : values.at(key));
    entry.set_description(std::string(setting.description));
  };
  std::set<std::string> wanted(keys.begin(), keys.end());
  if (keys.empty()) {
    for (const auto& [key, value] : values) wanted.insert(key);
  }
  for (const auto& setting : store::setting_table<Settings>()) {
    if (keys.empty() && store::tool_prefix_of(setting.key).empty()) wanted.emplace(setting.key);
    for (const std::string& key : wanted) {
      if (store::find_setting<Settings>(key) == &setting) add(setting, key);
    }
  }
  return {};
}

Result<> list_settings(const Hub& hub, const std::string& server, const std::vector<std::string>& keys,
                       SettingList& list) {
  const gateway::Snapshot& snapshot = *hub.snapshots.current();
  if (server.empty()) return list_settings<store::HubSettings>(snapshot.hub.settings(), keys, list);
  auto found = snapshot.servers.find(server);
  if (found == snapshot.servers.end()) return fail(store::no_such_server(server));
  return list_settings<store::ServerSettings>(found->second.spec->record.settings(), keys, list);
}

/// A key as it is stored: with dashes, and a tool under its own name. One that is set has to name a tool that there is.
Result<std::string> stored_key(const gateway::Snapshot& snapshot, const std::string& server, std::string key,
                               bool is_set) {
  const std::string_view prefix = store::tool_prefix_of(key);
  if (prefix.empty()) std::ranges::replace(key, '_', '-');
  const auto found = snapshot.servers.find(server);
  if (prefix.empty() || found == snapshot.servers.end()) return key;
  const std::string name = key.substr(prefix.size());
  for (const gateway::Server* one : found->second.listings()) {
    if (one->directory->tools.find(name) != nullptr) return key;
    for (const gateway::Item& tool : one->directory->tools.all) {
      if (tool.public_name == name || tool.public_name == fmt::format("{}__{}", server, name))
        return std::string(prefix) + tool.name;
    }
  }
  // Another user may yet list it.
  if (!is_set || !found->second.directory->revision || found->second.spec->is_personal()) return key;
  return fail(ErrorCode::not_found, fmt::format("{} has no tool named '{}'", server, excerpt(name)), {},
              fmt::format("mcphub tools {} --all lists them", server));
}

Task<Result<>> get_settings(Context& context, const v1::GetSettingsRequest& request,
                            v1::GetSettingsResponse& response) {
  std::vector<std::string> keys;
  if (!request.key().empty())
    keys.push_back(*stored_key(*context.hub.snapshots.current(), request.server(), request.key(), false));
  co_return list_settings(context.hub, request.server(), keys, *response.mutable_settings());
}

template <class Settings>
Result<> change_settings(StoredValues& stored, const std::vector<std::string>& keys, const StoredValues& values) {
  for (const std::string& key : keys) {
    if (auto known = store::find_setting<Settings>(key); !known) return fail(known.error());
    stored.erase(key);
    if (values.contains(key)) stored[key] = values.at(key);
  }
  const auto settings = store::read_settings<Settings>({stored.begin(), stored.end()});
  if (!settings) return fail(settings.error());
  if constexpr (std::is_same_v<Settings, store::HubSettings>) return store::check_exposure(*settings);
  return {};
}

Task<Result<>> update_settings(Context& context, const v1::UpdateSettingsRequest& request,
                               v1::UpdateSettingsResponse& response) {
  std::vector<std::string> keys(request.update_mask().paths().begin(), request.update_mask().paths().end());

  if (keys.empty()) {
    for (const auto& [key, value] : request.values()) keys.push_back(key);
  }
  if (keys.empty()) co_return fail(ErrorCode::invalid, "no setting was named");
  StoredValues values;
  const auto snapshot = context.hub.snapshots.current();
  for (const auto& [key, value] : request.values()) {
    auto own = stored_key(*snapshot, request.server(), key, true);
    if (!own) co_return fail(own.error());
    values[*own] = value;
  }
  for (std::string& key : keys) key = *stored_key(*snapshot, request.server(), key, false);
  if (request.server().empty() && context.hub.no_auth &&
      ((values.contains("tls-proxy") && values.at("tls-proxy") == "on") || values.contains("public-url")))
    co_return fail(ErrorCode::failed, "a hub without tokens cannot be opened to other machines", {},
                   "restart it without --no-auth first");
  if (request.server().empty() && (values.contains("tls-cert") || values.contains("tls-key"))) {
    const std::string chain = values.contains("tls-cert") ? values.at("tls-cert") : snapshot->settings.tls_cert;
    const std::string key = values.contains("tls-key") ? values.at("tls-key") : snapshot->settings.tls_key;
    if (chain.starts_with('/') && key.starts_with('/')) {
      if (auto usable = co_await offload([&] { return http::Certificate::load(chain, key); }); !usable)
        co_return fail(usable.error());
    }
  }
  Result<> done;
  if (request.server().empty()) {
    done = co_await store::update<store::v1::Hub>(context.hub.store, store::key::hub, {}, [&](store::v1::Hub& hub) {
      return change_settings<store::HubSettings>(*hub.mutable_settings(), keys, values);
    });
  } else {
    done = co_await store::update_server(context.hub.store, request.server(), [&](store::v1::Server& server) {
      return change_settings<store::ServerSettings>(*server.mutable_settings(), keys, values);
    });
  }
  if (done && values.contains("changes") && values.at("changes") == "accept" &&
      snapshot->servers.contains(request.server())) {
    for (const gateway::Server* one : snapshot->servers.at(request.server()).listings()) {
      const std::string& user = one->spec->user;
      if (done)
        done = co_await store::accept_directory(
            context.hub.store, user.empty() ? request.server() : fmt::format("{}/{}", request.server(), user), {});
    }
  }
  if (!done) co_return done;
  co_await context.hub.snapshots.settled();
  co_return list_settings(context.hub, request.server(), keys, *response.mutable_settings());
}

}  // namespace

void add_hub_service(Methods& methods) {
  methods.add(ping);
  methods.add(get_status);
  methods.add(shut_down);
  methods.add(get_settings);
  methods.add(update_settings);
}

}  // namespace mcphub::admin
