#include <fmt/format.h>

#include <algorithm>

#include <set>
#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/admin/method.h"
#include "daemon/policy/rule_store.h"
#include "daemon/store/records.h"
#include "mcphub/v1/identity.pb.h"

namespace mcphub::admin {
namespace {

/// True for `yes`, and false for `no` or nothing.
Result<bool> one_of(std::string_view what, std::string_view value, std::string_view no, std::string_view yes) {
  if (value.empty() || value == no || value == yes) return value == yes;
  return fail(ErrorCode::invalid, fmt::format("'{}' is not a {}", excerpt(value), what), {},
              fmt::format("write {} or {}", no, yes));
}

void describe(const store::v1::Token& token, v1::Token& into) {
  into.set_client(token.client());
  into.set_user(token.user());
  into.set_scope(token.api() ? "api" : "mcp");
  into.set_created(format_time(token.created_ms()));
  into.set_profile(token.profile());
  into.set_tool_budget(token.tool_budget());
  into.set_fingerprint(hex(token.hash()).substr(0, 16));
  into.set_host(token.host());
  if (token.expires_ms() != 0) into.set_expires(format_time(token.expires_ms()));
}

void describe(const store::v1::User& user, v1::User& into) {
  into.set_name(user.name());
  into.set_role(user.admin() ? "admin" : "member");
  *into.mutable_groups() = user.groups();
}

using Names = google::protobuf::RepeatedPtrField<std::string>;

Result<> change_groups(store::v1::User& user, const Names& added, const Names& removed) {
  std::set<std::string> groups(user.groups().begin(), user.groups().end());
  for (const std::string& group : added) {
    if (auto named = identity::check_name("group", group); !named) return named;
    groups.insert(group);
  }
  for (const std::string& group : removed) {
    if (groups.erase(group) == 0)
      return fail(ErrorCode::not_found, fmt::format("{} is not in the group '{}'", user.name(), excerpt(group)));
  }
  user.mutable_groups()->Assign(groups.begin(), groups.end());
  return {};
}

Result<> check_profile(const Context& context, const std::string& name) {
  if (name.empty() || context.hub.snapshots.current()->profiles.contains(name)) return {};
  return fail(policy::no_such_profile(name));
}

/// Logs a change that succeeded, and waits until it is in force.
Task<Result<>> conclude(Context& context, Result<> done, const char* event, std::string subject) {
  if (!done) co_return done;
  log::info(event, {{"subject", subject}, {"user", context.caller.user}});
  co_await context.hub.snapshots.settled();
  co_return done;
}

Task<Result<>> create_token(Context& context, const v1::CreateTokenRequest& request,
                            v1::CreateTokenResponse& response) {
  auto api = one_of("scope", request.scope(), "mcp", "api");
  if (!api) co_return fail(api.error());
  store::v1::Token token;
  token.set_client(request.client());
  token.set_user(request.user().empty() ? context.caller.user : request.user());
  token.set_api(*api);
  if (auto known = check_profile(context, request.profile()); !known) co_return known;
  token.set_profile(request.profile());
  token.set_tool_budget(request.tool_budget());
  token.set_host(request.host());
  if (!request.expires().empty()) {
    auto lifetime = parse_duration(request.expires());
    if (!lifetime) co_return fail(lifetime.error());
    token.set_expires_ms(unix_millis() + lifetime->count());
  }
  auto secret = co_await identity::create_token(context.hub.store, token, request.replace());
  if (!secret) co_return fail(secret.error());
  response.set_token(*secret);
  describe(token, *response.mutable_details());
  co_return co_await conclude(context, {}, "token.created", token.user() + "/" + token.client());
}

Task<Result<>> edit_token(Context& context, const v1::EditTokenRequest& request, v1::EditTokenResponse& response) {
  if (auto known = check_profile(context, request.profile()); !known) co_return known;
  const std::string user = request.user().empty() ? context.caller.user : request.user();
  auto done = co_await identity::edit_token(context.hub.store, user, request.client(), [&](store::v1::Token& token) {
    if (request.has_profile()) token.set_profile(request.profile());
    if (request.has_tool_budget()) token.set_tool_budget(request.tool_budget());
    describe(token, *response.mutable_details());
    return Result<>();
  });
  co_return co_await conclude(context, done, "token.edited", user + "/" + request.client());
}

Task<Result<>> list_tokens(Context& context, const v1::ListTokensRequest& request, v1::ListTokensResponse& response) {
  for (const auto& [hash, token] : context.hub.snapshots.current()->accounts.tokens) {
    if (!request.mine() || token.user() == context.caller.user) describe(token, *response.add_tokens());
  }
  std::sort(response.mutable_tokens()->begin(), response.mutable_tokens()->end(),
            [](const v1::Token& a, const v1::Token& b) {
              return std::tie(a.user(), a.client()) < std::tie(b.user(), b.client());
            });
  co_return Result<>();
}

Task<Result<>> revoke_token(Context& context, const v1::RevokeTokenRequest& request,
                            v1::RevokeTokenResponse& /*response*/) {
  const std::string user = request.user().empty() ? context.caller.user : request.user();
  auto done = co_await identity::revoke_token(context.hub.store, user, request.client());
  co_return co_await conclude(context, done, "token.revoked", user + "/" + request.client());
}

Task<Result<>> add_user(Context& context, const v1::AddUserRequest& request, v1::AddUserResponse& response) {
  auto admin = one_of("role", request.role(), "member", "admin");
  if (!admin) co_return fail(admin.error());
  store::v1::User user;
  user.set_name(request.name());
  user.set_admin(*admin);
  if (auto changed = change_groups(user, request.groups(), {}); !changed) co_return changed;
  describe(user, *response.mutable_user());
  auto done = co_await identity::add_user(context.hub.store, user);
  co_return co_await conclude(context, done, "user.added", user.name());
}

Task<Result<>> edit_user(Context& context, const v1::EditUserRequest& request, v1::EditUserResponse& response) {
  auto admin = one_of("role", request.role(), "member", "admin");
  if (!admin) co_return fail(admin.error());
  if (request.role() == "member" && request.name() == context.hub.snapshots.current()->accounts.owner)
    co_return fail(ErrorCode::invalid, fmt::format("'{}' is the hub's owner, and stays an admin", request.name()));
  auto done = co_await store::update<store::v1::User>(
      context.hub.store, store::key::users + request.name(), identity::no_such_user(request.name()),
      [&](store::v1::User& user) {
        if (!request.role().empty()) user.set_admin(*admin);
        auto changed = change_groups(user, request.add_groups(), request.remove_groups());
        describe(user, *response.mutable_user());
        return changed;
      });
  co_return co_await conclude(context, done, "user.edited", request.name());
}

Task<Result<>> list_users(Context& context, const v1::ListUsersRequest& /*request*/, v1::ListUsersResponse& response) {
  for (const auto& [name, user] : context.hub.snapshots.current()->accounts.users)
    describe(user, *response.add_users());
  co_return Result<>();
}

Task<Result<>> remove_user(Context& context, const v1::RemoveUserRequest& request,
                           v1::RemoveUserResponse& /*response*/) {
  if (request.name() == context.hub.snapshots.current()->accounts.owner) {
    co_return fail(ErrorCode::invalid, fmt::format("'{}' is the hub's owner, and cannot be removed", request.name()));
  }
  auto done = co_await identity::remove_user(context.hub.store, request.name());
  if (done) done = co_await policy::forget_consents(context.hub.store, request.name(), {});
  if (done = co_await conclude(context, done, "user.removed", request.name()); !done) co_return done;
  co_return co_await context.hub.installer.clear_user(request.name());
}

}  // namespace

void add_identity_service(Methods& methods) {
  methods.add(create_token);
  methods.add(list_tokens);
  methods.add(edit_token);
  methods.add(revoke_token);
  methods.add(add_user);
  methods.add(edit_user);
  methods.add(list_users);
  methods.add(remove_user);
}

}  // namespace mcphub::admin
