#include <fmt/format.h>
#include "common/base/text.h"
#include "daemon/admin/server_status.h"
#include "daemon/store/servers.h"
#include "mcphub/v1/oauth.pb.h"

namespace mcphub::admin {
namespace {

using Progress = oauth::Authorizer::Progress;

Result<oauth::Authorizer::Spec> spec_named(const Context& context, const std::string& name) {
  const gateway::Snapshot& snapshot = *context.hub.snapshots.current();
  if (!snapshot.servers.contains(name) || !knows_server(context, name)) return fail(store::no_such_server(name));
  return snapshot.servers.at(name).for_user(context.caller.user).spec;
}

void describe_progress(const Context& context, const Progress& progress, v1::AuthorizeResponse& into) {
  into.set_needs_code(!progress.code.empty());
  into.set_authorized(progress.code.empty());
  if (!progress.warning.empty())
    into.add_warnings(valid_utf8("it has not listed its tools for you: " + progress.warning));
  const auto tools =
      gateway::View(*context.hub.snapshots.current(), context.caller, {}, progress.server).items(gateway::Kind::tool);
  if (!tools.empty() && !tools[0].server->directory->is_stand_in) into.set_tool_count(static_cast<int>(tools.size()));
}

Task<Result<>> authorize_server(Context& context, const v1::AuthorizeRequest& request) {
  oauth::Authorizer& authorizer = context.hub.authorizer;
  const std::string& user = context.caller.user;
  auto spec = spec_named(context, request.server());
  auto link = spec && authorizer.has_demand(*spec, user) ? co_await authorizer.link_for(*spec, user, context.stop)
                                                         : fail(Error());
  // Its refusal says where its metadata is, and which scope it wants.
  if (spec && !link && (*spec)->record.has_remote()) {
    std::ignore = co_await list_for(context.hub, request.server(), user, context.stop);
    spec = spec_named(context, request.server());
  }
  if (!link) link = spec ? co_await authorizer.link_for(*spec, user, context.stop) : fail(spec.error());
  if (!link)
    co_return fail(spec ? link.error().within(fmt::format("could not authorize '{}'", request.server()))
                        : link.error());
  v1::AuthorizeResponse response;
  response.set_url(valid_utf8(*link));
  context.responses.write(response);
  if (!request.wait()) co_return Result<>();

  std::optional<Result<Progress>> latest;
  Signal stepped;
  const Subscription on_step = authorizer.steps.add([&](const std::string& state, const Result<Progress>& progress) {
    if (!link->contains(state)) return;
    latest = progress;
    stepped.notify();
  });
  const identity::Accounts& accounts = context.hub.snapshots.current()->accounts;
  // The provider of single sign-on confirms for its users.
  const bool is_signed_on = accounts.users.contains(user) && accounts.admits_by_sign_on(accounts.users.at(user));
  for (const TimePoint deadline = Clock::now() + oauth::Authorizer::flow_life;
       !latest || (is_signed_on && *latest && !(*latest)->code.empty());) {
    if (!co_await stepped.wait(deadline, context.stop))
      co_return fail(ErrorCode::failed, "the link was not followed to its end in time");
  }
  if (!*latest) co_return fail(latest->error().within(fmt::format("could not authorize '{}'", request.server())));
  response.Clear();
  describe_progress(context, **latest, response);
  context.responses.write(response);
  co_return Result<>();
}

Task<Result<>> confirm_authorization(Context& context, const v1::ConfirmAuthorizationRequest& request,
                                     v1::AuthorizeResponse& response) {
  const auto progress = co_await context.hub.authorizer.confirm(request.code(), context.caller.user, request.server());
  if (!progress) co_return fail(progress.error());
  describe_progress(context, *progress, response);
  context.note = "a login to " + progress->server;
  co_return Result<>();
}

Task<Result<>> forget_authorization(Context& context, const v1::ForgetAuthorizationRequest& request,
                                    v1::ForgetAuthorizationResponse& /*response*/) {
  const auto spec = spec_named(context, request.server());
  co_return spec ? co_await context.hub.authorizer.forget(*spec, context.caller.user) : fail(spec.error());
}

}  // namespace

void add_oauth_service(Methods& methods) {
  methods.add(authorize_server);
  methods.add(confirm_authorization);
  methods.add(forget_authorization);
}

}  // namespace mcphub::admin
