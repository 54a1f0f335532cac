#include "daemon/admin/method.h"
#include "mcphub/v1/registries.pb.h"

namespace mcphub::admin {
namespace {

void describe_publication(const install::Publications& all, const store::v1::Publication& one, v1::Published& into) {
  into.set_name(one.name());
  into.set_version(one.version());
  into.set_status(one.withdrawn() ? "withdrawn" : "active");
  into.set_latest(all.is_latest(one) && !one.withdrawn());
  into.set_published(format_time(one.published_ms()));
}

Task<Result<>> publish(Context& context, const v1::PublishRequest& request, v1::PublishResponse& response) {
  install::Publications& all = context.hub.registries.own();
  const auto published = co_await all.publish(request.manifest());
  if (!published) co_return fail(published.error());
  describe_publication(all, *published, *response.mutable_server());
  context.note = published->name() + "@" + published->version();
  co_return Result<>();
}

Task<Result<>> withdraw(Context& context, const v1::WithdrawRequest& request, v1::WithdrawResponse& response) {
  install::Publications& all = context.hub.registries.own();
  const auto withdrawn = co_await all.withdraw(request.name(), request.version(), request.reason());
  if (!withdrawn) co_return fail(withdrawn.error());
  for (const store::v1::Publication& one : *withdrawn) describe_publication(all, one, *response.add_servers());
  co_return Result<>();
}

Task<Result<>> list_published(Context& context, const v1::ListPublishedRequest& /*request*/,
                              v1::ListPublishedResponse& response) {
  const install::Publications& all = context.hub.registries.own();
  for (const auto& [name, one] : all.versions()) describe_publication(all, one, *response.add_servers());
  co_return Result<>();
}

}  // namespace

void add_publishing(Methods& methods) {
  methods.add(publish);
  methods.add(withdraw);
  methods.add(list_published);
}

}  // namespace mcphub::admin
