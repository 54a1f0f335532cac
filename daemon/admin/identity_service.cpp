#include <fmt/format.h>

#include <algorithm>

#include <set>
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/admin/account_changes.h"
#include "daemon/admin/method.h"
#include "daemon/gateway/personal.h"
#include "daemon/policy/rule_store.h"
#include "daemon/store/records.h"
#include "mcphub/v1/identity.pb.h"

namespace mcphub::admin {
namespace {

void describe(const store::v1::User& user, v1::User& into) {
  into.set_name(user.name());
  into.set_role(user.admin() ? "admin" : "member");
  *into.mutable_groups() = user.groups();
  into.set_subject(user.subject());
  *into.mutable_sign_on_groups() = user.sign_on_groups();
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

Result<> link_user(const Context& context, store::v1::User& user, const std::string& subject) {
  const identity::Accounts& accounts = context.hub.snapshots.current()->accounts;
  if (!subject.empty() && accounts.issuer.empty())
    return fail(ErrorCode::failed, "the hub has no single sign-on", {}, "set oidc-issuer and oidc-groups first");
  if (const auto holder = accounts.by_subject.find(subject);
      holder != accounts.by_subject.end() && holder->second != user.name())
    return fail(ErrorCode::exists, fmt::format("that subject is the user {}", holder->second));
  identity::link_subject(user, accounts.issuer, subject);
  return {};
}

Task<Result<>> add_user(Context& context, const v1::AddUserRequest& request, v1::AddUserResponse& response) {
  auto admin = one_of("role", request.role(), "member", "admin");
  if (!admin) co_return fail(admin.error());
  store::v1::User user = context.hub.snapshots.current()->accounts.new_user(request.name());
  user.set_admin(*admin);
  if (auto changed = change_groups(user, request.groups(), {}); !changed) co_return changed;
  // Whoever was removed under this name does not become an admin unless they are named.
  if (*admin) identity::link_subject(user, {}, {});
  if (auto linked = request.subject().empty() ? Result<>() : link_user(context, user, request.subject()); !linked)
    co_return linked;
  describe(user, *response.mutable_user());
  auto done = co_await identity::add_user(context.hub.store, user);
  co_return co_await conclude(context, done, "user.added", user.name());
}

Task<Result<>> edit_user(Context& context, const v1::EditUserRequest& request, v1::EditUserResponse& response) {
  auto admin = one_of("role", request.role(), "member", "admin");
  if (!admin) co_return fail(admin.error());
  if (request.role() == "member" && request.name() == context.hub.snapshots.current()->accounts.owner)
    co_return fail(ErrorCode::invalid, fmt::format("'{}' is the hub's owner, and stays an admin", request.name()));
  const auto snapshot = context.hub.snapshots.current();
  if (const auto was = snapshot->accounts.users.find(request.name());
      request.has_subject() && was != snapshot->accounts.users.end()) {
    store::v1::User linked = was->second;
    if (auto possible = link_user(context, linked, request.subject()); !possible) co_return possible;
    for (const std::string& key : gateway::ended_by_relinking(*snapshot, linked)) {
      if (auto ended = co_await context.hub.store.commit({.deletes = {key}}); !ended) co_return fail(ended.error());
    }
  }
  auto done = co_await store::update<store::v1::User>(
      context.hub.store, store::key::users + request.name(), identity::no_such_user(request.name()),
      [&](store::v1::User& user) {
        if (!request.role().empty()) user.set_admin(*admin);
        auto changed = change_groups(user, request.add_groups(), request.remove_groups());
        if (changed && request.has_subject()) changed = link_user(context, user, request.subject());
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
  methods.add(add_user);
  methods.add(edit_user);
  methods.add(list_users);
  methods.add(remove_user);
}

}  // namespace mcphub::admin
