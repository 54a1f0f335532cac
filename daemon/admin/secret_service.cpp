#include <fmt/format.h>
#include "common/base/log.h"
#include "common/base/text.h"
#include "daemon/admin/method.h"
#include "daemon/store/records.h"
#include "mcphub/v1/secrets.pb.h"

namespace mcphub::admin {
namespace {

void describe_secret(const gateway::Snapshot& snapshot, const store::v1::Secret& secret, v1::Secret& into) {
  into.set_name(secret.name());
  into.set_updated(format_time(secret.updated_ms()));
  for (const auto& [name, server] : snapshot.servers) {
    if (server.secret_names.contains(secret.name())) into.add_servers(name);
  }
}

Task<Result<>> change_secret(Context& context, store::Transaction change, const char* event, std::string name) {
  if (auto done = co_await context.hub.store.commit(std::move(change)); !done) co_return fail(done.error());
  log::info(event, {{"subject", name}, {"user", context.caller.user}});
  co_await context.hub.snapshots.settled();
  co_return Result<>();
}

Task<Result<>> set_secret(Context& context, const v1::SetSecretRequest& request, v1::SetSecretResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  const auto old = snapshot->secrets.find(request.name());
  auto secret = context.hub.vault.seal(request.name(), request.value(),
                                       old == snapshot->secrets.end() ? "" : old->second.made_for());
  if (!secret) co_return fail(secret.error());
  describe_secret(*snapshot, *secret, *response.mutable_secret());
  co_return co_await change_secret(context,
                                   {.puts = {{store::key::secrets + secret->name(), secret->SerializeAsString()}}},
                                   "secret.set", secret->name());
}

Task<Result<>> list_secrets(Context& context, const v1::ListSecretsRequest& /*request*/,
                            v1::ListSecretsResponse& response) {
  const gateway::Snapshot& snapshot = *context.hub.snapshots.current();
  for (const auto& [name, secret] : snapshot.secrets) describe_secret(snapshot, secret, *response.add_secrets());
  co_return Result<>();
}

Task<Result<>> remove_secret(Context& context, const v1::RemoveSecretRequest& request,
                             v1::RemoveSecretResponse& /*response*/) {
  const auto snapshot = context.hub.snapshots.current();
  if (!snapshot->secrets.contains(request.name()))
    co_return fail(ErrorCode::not_found, fmt::format("there is no secret named '{}'", excerpt(request.name())), {},
                   "mcphub secret list lists them");
  v1::Secret secret;
  describe_secret(*snapshot, snapshot->secrets.at(request.name()), secret);
  if (!secret.servers().empty()) {
    co_return fail(ErrorCode::failed, fmt::format("the secret '{}' is in use", secret.name()),
                   fmt::format("it is used by {}", fmt::join(secret.servers(), ", ")),
                   "remove that first, or set another value");
  }
  co_return co_await change_secret(context, {.deletes = {store::key::secrets + secret.name()}}, "secret.removed",
                                   secret.name());
}

}  // namespace

void add_secret_service(Methods& methods) {
  methods.add(set_secret);
  methods.add(list_secrets);
  methods.add(remove_secret);
}

}  // namespace mcphub::admin
