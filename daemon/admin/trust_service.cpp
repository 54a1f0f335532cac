#include <fmt/format.h>
#include <algorithm>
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
  co_return describe_server(context.hub, request.server(), *response.mutable_server());
}

Task<Result<>> describe_pending(const Context& context, const std::string& name, v1::ChangesResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  const auto server = snapshot->servers.find(name);
  if (server == snapshot->servers.end()) co_return fail(store::no_such_server(name));
  co_await run_blocking([&] { describe_changes(server->second.directory->changes, *response.mutable_changes()); });
  response.set_digest(server->second.directory->digest);
  co_return Result<>();
}

Task<Result<>> get_changes(Context& context, const v1::GetChangesRequest& request, v1::ChangesResponse& response) {
  return describe_pending(context, request.server(), response);
}

Task<Result<>> accept_changes(Context& context, const v1::AcceptChangesRequest& request,
                              v1::ChangesResponse& response) {
  auto done = co_await describe_pending(context, request.server(), response);
  if (done)
    done = co_await store::accept_directory(context.hub.store, request.server(),
                                            request.digest().empty() ? response.digest() : request.digest());
  if (!done) co_return done;
  co_await context.hub.snapshots.settled();
  response.set_accepted(true);
  for (const v1::Change& change : response.changes())
    context.note += fmt::format("{} {} {}; ", change.change(), change.kind(), change.name());
  co_return done;
}

}  // namespace

void add_trust_service(Methods& methods) {
  methods.add(change_grants);
  methods.add(get_changes);
  methods.add(accept_changes);
}

}  // namespace mcphub::admin
