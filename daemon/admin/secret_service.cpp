#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/log.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "daemon/admin/server_status.h"
#include "daemon/store/servers.h"
#include "mcphub/v1/secrets.pb.h"

namespace mcphub::admin {
namespace {

namespace key = store::key;

std::string own_name(const Context& context, const std::string& name) {
  return context.caller.user + "/" + name;
}

/// Null if there is none.
const store::v1::Secret* find_secret(const gateway::Snapshot& snapshot, const std::string& name) {
  const auto found = snapshot.secrets.find(name);
  return found == snapshot.secrets.end() ? nullptr : &found->second;
}

std::vector<std::string> users_of(const gateway::Snapshot& snapshot, const std::string& secret) {
  std::vector<std::string> users;
  if (const auto keys = snapshot.settings.secrets(); keys.contains(secret))
    users.push_back("the setting " + keys.at(secret));
  for (const auto& [name, server] : snapshot.servers) {
    if (server.secret_names.contains(secret)) users.push_back(name);
  }
  return users;
}

void describe_secret(const Context& context, const std::string& name, v1::Secret& into) {
  const gateway::Snapshot& snapshot = *context.hub.snapshots.current();
  const store::v1::Secret* secret = find_secret(snapshot, name);
  into.set_name(name);
  into.set_personal(secret != nullptr && secret->personal());
  if (into.personal()) {
    const auto own = snapshot.personal.find(own_name(context, name));
    secret = own == snapshot.personal.end() ? nullptr : &own->second;
  }
  into.set_set(secret != nullptr);
  if (secret != nullptr) into.set_updated(format_time(secret->updated_ms()));
  for (const std::string& server : users_of(snapshot, name)) {
    if (knows_server(context, server)) into.add_servers(server);
  }
}

Task<Result<>> change_secret(Context& context, store::Transaction change, const char* event, std::string name) {
  if (auto done = co_await context.hub.store.commit(std::move(change)); !done) co_return fail(done.error());
  log::info(event, {{"subject", name}, {"user", context.caller.user}});
  co_await context.hub.snapshots.settled();
  co_return Result<>();
}

/// Stands where a server's name would, for a name that became personal by this user's setting a value.
std::string maker_of(const Context& context) {
  return "user:" + context.caller.user;
}

store::Transaction::Put marker_for(const std::string& name, const std::string& maker = {}) {
  store::v1::Secret marker;
  marker.set_made_for(maker);
  marker.set_name(name);
  marker.set_personal(true);
  return {key::secrets + name, marker.SerializeAsString()};
}

Task<Result<>> drop_own_values(Context& context, std::string name) {
  co_return co_await store::delete_where<store::v1::Secret>(
      context.hub.store, key::personal, [&](const store::v1::Secret& own) { return own.name().ends_with("/" + name); });
}

std::unexpected<Error> admins_only() {
  return fail(ErrorCode::denied, "only an admin may do this", {}, "for a value of your own, add --mine");
}

Task<Result<>> set_own(Context& context, const v1::SetSecretRequest& request) {
  constexpr ptrdiff_t most_of_a_member = 200;
  const auto snapshot = context.hub.snapshots.current();
  const std::string& name = request.name();
  const auto sealed = context.hub.vault.seal_own(context.caller.user, name, request.value());
  const auto entry = sealed ? co_await context.hub.store.get(key::secrets + name) : fail(sealed.error());
  if (!entry) co_return fail(entry.error());
  // Otherwise a member could take a server from everyone else.
  if (*entry ? !store::decode<store::v1::Secret>(**entry).value_or(store::v1::Secret()).personal()
             : !context.caller.admin && !users_of(*snapshot, name).empty())
    co_return fail(ErrorCode::failed, fmt::format("the secret '{}' is shared", name), {},
                   "an admin gives each user their own with mcphub secret personal " + name);
  const auto own = std::ranges::count_if(
      snapshot->personal, [&](const auto& other) { return other.first.starts_with(own_name(context, {})); });
  if (!*entry && !context.caller.admin && own >= most_of_a_member)
    co_return fail(ErrorCode::denied, fmt::format("a member may have {} secrets", most_of_a_member));

  store::Transaction change{.conditions = {{key::secrets + name, entry->value_or(store::Entry()).version}},
                            .puts = {{key::personal + sealed->name(), sealed->SerializeAsString()}}};
  if (!*entry) change.puts.push_back(marker_for(name, maker_of(context)));
  auto done = co_await change_secret(context, std::move(change), "secret.set", name);
  co_return !done && done.error().code == ErrorCode::conflict ? co_await set_own(context, request) : done;
}

Task<Result<>> set_shared(Context& context, const v1::SetSecretRequest& request) {
  if (!context.caller.admin) co_return admins_only();
  const auto snapshot = context.hub.snapshots.current();
  const store::v1::Secret* old = find_secret(*snapshot, request.name());
  const bool was_personal = old != nullptr && old->personal();
  if (was_personal && !request.shared())
    co_return fail(ErrorCode::failed, fmt::format("the secret '{}' is personal", request.name()), {},
                   "add --mine for your own value, or --shared to give all users this one in place of theirs");
  const auto secret =
      context.hub.vault.seal(request.name(), request.value(), old == nullptr || was_personal ? "" : old->made_for());
  if (!secret) co_return fail(secret.error());
  auto done = co_await change_secret(context, {.puts = {{key::secrets + secret->name(), secret->SerializeAsString()}}},
                                     "secret.set", secret->name());
  co_return done&& was_personal ? co_await drop_own_values(context, request.name()) : done;
}

Task<Result<>> set_secret(Context& context, const v1::SetSecretRequest& request, v1::SetSecretResponse& response) {
  if (request.mine() && request.shared()) co_return fail(ErrorCode::invalid, "--mine and --shared do not go together");
  if (auto done = co_await (request.mine() ? set_own(context, request) : set_shared(context, request)); !done)
    co_return done;
  describe_secret(context, request.name(), *response.mutable_secret());
  const auto snapshot = context.hub.snapshots.current();
  for (const std::string& name : response.secret().servers()) {
    const auto server = snapshot->servers.find(name);
    if (!request.mine() || server == snapshot->servers.end() || server->second.spec->record.stopped()) continue;
    if (const auto listed = co_await list_for(context.hub, name, context.caller.user, context.stop); !listed)
      response.add_warnings(
          valid_utf8(fmt::format("{} has not listed its tools for you: {}{}", name,
                                 context.caller.admin ? listed.error().text() : listed.error().message,
                                 listed.error().hint.empty() ? "" : "; " + listed.error().hint)));
  }
  co_return Result<>();
}

Task<Result<>> list_secrets(Context& context, const v1::ListSecretsRequest& /*request*/,
                            v1::ListSecretsResponse& response) {
  for (const auto& [name, stored] : context.hub.snapshots.current()->secrets) {
    v1::Secret secret;
    describe_secret(context, name, secret);
    if (context.caller.admin || (secret.personal() && (secret.set() || !secret.servers().empty())))
      *response.add_secrets() = secret;
  }
  co_return Result<>();
}

Task<Result<>> remove_secret(Context& context, const v1::RemoveSecretRequest& request,
                             v1::RemoveSecretResponse& /*response*/) {
  const auto snapshot = context.hub.snapshots.current();
  const std::string& name = request.name();
  if (!request.mine() && !context.caller.admin) co_return admins_only();
  if (request.mine() ? !is_secret_name(name) || !snapshot->personal.contains(own_name(context, name))
                     : !snapshot->secrets.contains(name))
    co_return fail(
        ErrorCode::not_found,
        fmt::format("{} named '{}'", request.mine() ? "you have no secret" : "there is no secret", excerpt(name)), {},
        "mcphub secret list lists them");
  const std::vector<std::string> users = users_of(*snapshot, name);
  if (request.mine()) {
    store::Transaction change{.deletes = {key::personal + own_name(context, name)}};
    // A name that they took, and that nothing holds any more, is free again.
    if (users.empty() && snapshot->secrets.contains(name) &&
        snapshot->secrets.at(name).made_for() == maker_of(context) &&
        std::ranges::count_if(snapshot->personal, [&](const auto& own) { return own.first.ends_with("/" + name); }) ==
            1)
      change.deletes.push_back(key::secrets + name);
    co_return co_await change_secret(context, std::move(change), "secret.removed", name);
  }
  if (!users.empty())
    co_return fail(ErrorCode::failed, fmt::format("the secret '{}' is in use", name),
                   fmt::format("it is used by {}", fmt::join(users, ", ")), "remove that first, or set another value");
  auto done = co_await drop_own_values(context, name);
  co_return done ? co_await change_secret(context, {.deletes = {key::secrets + name}}, "secret.removed", name) : done;
}

Task<Result<>> make_personal(Context& context, const v1::MakePersonalRequest& request,
                             v1::MakePersonalResponse& response) {
  if (auto named = context.hub.vault.seal(request.name(), "any"); !named) co_return fail(named.error());
  const auto snapshot = context.hub.snapshots.current();
  if (const auto keys = snapshot->settings.secrets(); keys.contains(request.name()))
    co_return fail(ErrorCode::failed, fmt::format("the setting {} needs a shared value", keys.at(request.name())));
  if (const store::v1::Secret* old = find_secret(*snapshot, request.name());
      old != nullptr && !old->personal() && !request.replace())
    co_return fail(ErrorCode::exists, fmt::format("the secret '{}' has a shared value", request.name()), {},
                   "to delete that, add --yes");
  auto done =
      co_await change_secret(context, {.puts = {marker_for(request.name())}}, "secret.personal", request.name());
  describe_secret(context, request.name(), *response.mutable_secret());
  co_return done;
}

}  // namespace

void add_secret_service(Methods& methods) {
  methods.add(set_secret);
  methods.add(list_secrets);
  methods.add(remove_secret);
  methods.add(make_personal);
}

}  // namespace mcphub::admin
