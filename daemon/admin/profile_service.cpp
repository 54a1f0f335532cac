#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/text.h"
#include "daemon/admin/method.h"
#include "daemon/admin/rule_checks.h"
#include "daemon/store/records.h"
#include "mcphub/v1/profiles.pb.h"

namespace mcphub::admin {
namespace {

using Targets = google::protobuf::RepeatedPtrField<std::string>;

void describe_profile(const Context& context, const store::v1::Profile& record, v1::Profile& into) {
  identity::Caller caller = context.caller;
  caller.profile = record.name();
  into.set_name(record.name());
  // They may name what the caller is not to know of.
  if (caller.admin) *into.mutable_targets() = record.targets();
  into.set_mode(record.mode());
  into.set_tool_count(
      static_cast<int>(gateway::View(*context.hub.snapshots.current(), caller, {}).items(gateway::Kind::tool).size()));
}

/// Adds the targets that it lacks, and checks the whole.
Result<> extend_profile(store::v1::Profile& record, const Targets& targets) {
  std::set<std::string> present(record.targets().begin(), record.targets().end());
  for (const std::string& target : targets) {
    if (present.insert(target).second) record.add_targets(target);
  }
  if (auto profile = policy::Profile::compile(record); !profile) return fail(profile.error());
  return {};
}

template <class Response>
Task<> report_profile(Context& context, const store::v1::Profile& record, Response& response) {
  co_await context.hub.snapshots.settled();
  describe_profile(context, record, *response.mutable_profile());
  for (const std::string& target : record.targets()) {
    v1::Rule said;
    said.set_kind("deny");
    said.set_target(target);
    const auto rule = prepare_rule(context, said, {});
    if (!rule) continue;
    for (std::string& warning : warnings_about(*context.hub.snapshots.current(), *rule))
      response.add_warnings(std::move(warning));
  }
}

Task<Result<>> create_profile(Context& context, const v1::CreateProfileRequest& request,
                              v1::CreateProfileResponse& response) {
  store::v1::Profile record;
  record.set_name(request.name());
  record.set_mode(request.mode().empty() ? "all" : request.mode());
  if (auto checked = extend_profile(record, request.targets()); !checked) co_return checked;
  const std::string key = store::key::profiles + record.name();
  auto done = co_await context.hub.store.commit(
      {.conditions = {{key, store::absent}}, .puts = {{key, record.SerializeAsString()}}});
  if (!done && done.error().code == ErrorCode::conflict)
    co_return fail(ErrorCode::exists, fmt::format("a profile named '{}' already exists", record.name()), {},
                   "change it with mcphub profile edit " + record.name());
  if (!done) co_return fail(done.error());
  co_await report_profile(context, record, response);
  co_return Result<>();
}

Task<Result<>> edit_profile(Context& context, const v1::EditProfileRequest& request,
                            v1::EditProfileResponse& response) {
  store::v1::Profile edited;
  auto done = co_await store::update<store::v1::Profile>(
      context.hub.store, store::key::profiles + request.name(), policy::no_such_profile(request.name()),
      [&](store::v1::Profile& record) -> Result<> {
        Targets targets = std::exchange(*record.mutable_targets(), {});
        if (!request.targets().empty()) targets = request.targets();
        for (const std::string& target : request.remove_targets()) {
          const auto end = std::remove(targets.begin(), targets.end(), target);
          if (end == targets.end())
            return fail(ErrorCode::not_found, fmt::format("the profile has no target '{}'", excerpt(target)), {},
                        "mcphub profile list shows its targets");
          targets.erase(end, targets.end());
        }
        targets.MergeFrom(request.add_targets());
        if (!request.mode().empty()) record.set_mode(request.mode());
        auto checked = extend_profile(record, targets);
        edited = record;
        return checked;
      });
  if (done) co_await report_profile(context, edited, response);
  co_return done;
}

Task<Result<>> list_profiles(Context& context, const v1::ListProfilesRequest& /*request*/,
                             v1::ListProfilesResponse& response) {
  for (const auto& [name, profile] : context.hub.snapshots.current()->profiles)
    describe_profile(context, profile.record(), *response.add_profiles());
  co_return Result<>();
}

Task<Result<>> remove_profile(Context& context, const v1::RemoveProfileRequest& request,
                              v1::RemoveProfileResponse& /*response*/) {
  const auto snapshot = context.hub.snapshots.current();
  if (!snapshot->profiles.contains(request.name())) co_return fail(policy::no_such_profile(request.name()));
  std::set<std::string> bound;
  for (const auto& [hash, token] : snapshot->accounts.tokens) {
    if (token.profile() == request.name()) bound.insert(fmt::format("{} of {}", token.client(), token.user()));
  }
  if (!bound.empty())
    co_return fail(ErrorCode::failed, fmt::format("the profile '{}' is in use", request.name()),
                   fmt::format("these tokens are bound to it: {}", fmt::join(bound, ", ")),
                   "give each another with mcphub token edit CLIENT --profile NAME, or revoke it");
  if (auto done = co_await context.hub.store.commit({.deletes = {store::key::profiles + request.name()}}); !done)
    co_return fail(done.error());
  co_await context.hub.snapshots.settled();
  co_return Result<>();
}

}  // namespace

void add_profile_service(Methods& methods) {
  methods.add(create_profile);
  methods.add(edit_profile);
  methods.add(list_profiles);
  methods.add(remove_profile);
}

}  // namespace mcphub::admin
