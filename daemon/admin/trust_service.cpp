#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "daemon/admin/server_status.h"
#include "daemon/store/servers.h"
#include "mcphub/v1/trust.pb.h"

namespace mcphub::admin {
namespace {

Task<Result<>> change_grants(Context& context, const v1::ChangeGrantsRequest& request,
                             v1::ChangeGrantsResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  const auto server = snapshot->servers.find(request.server());
  if (server == snapshot->servers.end()) co_return fail(store::no_such_server(request.server()));
  const store::v1::Grants& now = server->second.spec->record.grants();
  for (const std::string& path : request.revoke()) {
    if (std::ranges::count(now.read(), path) + std::ranges::count(now.write(), path) == 0)
      co_return fail(ErrorCode::not_found, fmt::format("{} is not one of its grants", excerpt(path)), {},
                     fmt::format("mcphub grant {} shows them", request.server()));
  }
  auto change = [&](store::v1::Grants& grants) {
    for (const auto* named : {&request.revoke(), &request.read(), &request.write()}) {
      for (const std::string& path : *named) {
        for (auto* paths : {grants.mutable_read(), grants.mutable_write()})
          paths->erase(std::remove(paths->begin(), paths->end(), path), paths->end());
        grants.mutable_targets()->erase(path);
        if (named != &request.revoke()) *(named == &request.read() ? grants.add_read() : grants.add_write()) = path;
      }
    }
    if (!request.net().empty()) grants.set_net(request.net());
    if (request.has_sandbox()) grants.set_sandbox(request.sandbox());
    if (grants.user_home().empty()) grants.set_user_home(request.caller_home());
  };
  if (auto changed = co_await context.hub.installer.change_grants(request.server(), change, context.stop); !changed)
    co_return changed;
  co_return describe_server(context, request.server(), *response.mutable_server());
}

/// Gives the digest of each listing that has changes, by its name in the store.
Task<Result<std::map<std::string, std::string>>> describe_pending(const Context& context, const std::string& name,
                                                                  v1::ChangesResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  const auto server = snapshot->servers.find(name);
  if (server == snapshot->servers.end()) co_return fail(store::no_such_server(name));
  std::map<std::string, std::string> digests;
  std::string all;
  co_await run_blocking([&] {
    for (const gateway::Server* one : server->second.listings()) {
      const std::string& user = one->spec->user;
      const int first = response.changes_size();
      describe_changes(one->directory->changes, *response.mutable_changes());
      for (int at = first; at < response.changes_size(); ++at) response.mutable_changes(at)->set_user(user);
      if (user.empty() || !one->directory->changes.empty())
        all += digests[user.empty() ? name : fmt::format("{}/{}", name, user)] = one->directory->digest;
    }
  });
  response.set_digest(server->second.spec->is_personal() ? hex(sha256(all)).substr(0, 32) : all);
  co_return digests;
}

Task<Result<>> get_changes(Context& context, const v1::GetChangesRequest& request, v1::ChangesResponse& response) {
  const auto pending = co_await describe_pending(context, request.server(), response);
  co_return pending ? Result<>() : fail(pending.error());
}

Task<Result<>> accept_changes(Context& context, const v1::AcceptChangesRequest& request,
                              v1::ChangesResponse& response) {
  const auto pending = co_await describe_pending(context, request.server(), response);
  if (!pending) co_return fail(pending.error());
  if (!request.digest().empty() && request.digest() != response.digest())
    co_return fail(ErrorCode::failed, fmt::format("the definitions of '{}' have changed again", request.server()), {},
                   "review them anew");
  for (const auto& [name, digest] : *pending) {
    if (auto done = co_await store::accept_directory(context.hub.store, name, digest); !done) co_return done;
  }
  co_await context.hub.snapshots.settled();
  response.set_accepted(true);
  for (const v1::Change& change : response.changes())
    context.note += fmt::format("{} {} {}; ", change.change(), change.kind(), change.name());
  co_return Result<>();
}

}  // namespace

void add_trust_service(Methods& methods) {
  methods.add(change_grants);
  methods.add(get_changes);
  methods.add(accept_changes);
}

}  // namespace mcphub::admin
