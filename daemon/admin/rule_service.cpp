#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "daemon/admin/rule_checks.h"
#include "daemon/policy/rule_store.h"
#include "daemon/store/records.h"

namespace mcphub::admin {
namespace {

bool may_manage(const identity::Caller& caller, const policy::Rule& rule) {
  return caller.admin || (rule.kind == policy::Rule::consent && rule.said().users(0) == caller.user);
}

Task<Result<>> add_rule(Context& context, const v1::AddRuleRequest& request, v1::AddRuleResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  const auto rule = prepare_rule(context, request.rule(), request.lifetime());
  if (!rule) co_return fail(rule.error());
  if (snapshot->rules.size() >= policy::max_rules && !snapshot->rules.contains(rule->id()))
    co_return fail(ErrorCode::invalid, fmt::format("the hub has {} rules, which is its limit", policy::max_rules));
  if (!request.dry_run()) {
    if (auto saved = co_await policy::save_rule(context.hub.store, *rule); !saved) co_return saved;
    co_await context.hub.snapshots.settled();
  }
  *response.mutable_rule() = rule->said();
  for (std::string& warning : warnings_about(*snapshot, *rule)) response.add_warnings(std::move(warning));
  context.note = rule->id() + " " + rule->said().text();
  co_return Result<>();
}

Task<Result<>> list_rules(Context& context, const v1::ListRulesRequest& /*request*/, v1::ListRulesResponse& response) {
  for (const auto& [id, known] : context.hub.snapshots.current()->rules) {
    if (may_manage(context.caller, *known.rule)) *response.add_rules() = known.rule->said();
  }
  std::sort(response.mutable_rules()->begin(), response.mutable_rules()->end(),
            [](const v1::Rule& a, const v1::Rule& b) {
              return std::tie(a.created(), a.id()) < std::tie(b.created(), b.id());
            });
  co_return Result<>();
}

Task<Result<>> remove_rule(Context& context, const v1::RemoveRuleRequest& request, v1::RemoveRuleResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  const auto found = snapshot->rules.find(request.id());
  if (found == snapshot->rules.end()) co_return fail(no_such_rule(request.id()));
  if (!may_manage(context.caller, *found->second.rule))
    co_return fail(ErrorCode::denied, "only an admin may remove more than their own consents");
  if (auto done = co_await context.hub.store.commit({.deletes = {store::key::rules + request.id()}}); !done)
    co_return fail(done.error());
  co_await context.hub.snapshots.settled();
  *response.mutable_rule() = found->second.rule->said();
  context.note = response.rule().text();
  co_return Result<>();
}

void describe_repeat(const policy::OnceRecords::Listed& listed, v1::Repeat& into) {
  into.set_id(listed.record.id());
  into.set_user(listed.record.user());
  into.set_tool(listed.record.tool());
  into.set_state(std::string(listed.state));
  into.set_first(format_time(listed.record.first_ms()));
  into.set_expires(format_time(listed.record.expires_ms()));
}

Task<Result<>> list_repeats(Context& context, const v1::ListRepeatsRequest& request,
                            v1::ListRepeatsResponse& response) {
  const auto all = co_await context.hub.gateway.once_records().list();
  if (!all) co_return fail(all.error());
  for (const auto& listed : *all) {
    if ((context.caller.admin || listed.record.user() == context.caller.user) &&
        (request.all() || listed.state == "unknown"))
      describe_repeat(listed, *response.add_repeats());
  }
  co_return Result<>();
}

Task<Result<>> clear_repeat(Context& context, const v1::ClearRepeatRequest& request,
                            v1::ClearRepeatResponse& response) {
  const auto all = co_await context.hub.gateway.once_records().list();
  if (!all) co_return fail(all.error());
  const auto found = std::ranges::find_if(*all, [&](const auto& listed) {
    return listed.record.id() == request.id() && (context.caller.admin || listed.record.user() == context.caller.user);
  });
  if (found == all->end())
    co_return fail(ErrorCode::not_found, fmt::format("no once-only call has the id '{}'", excerpt(request.id())), {},
                   "mcphub repeats list --all shows them");
  if (!context.caller.admin && found->state != "unknown")
    co_return fail(ErrorCode::denied, "only an admin may clear a call whose outcome is not unknown");
  describe_repeat(*found, *response.mutable_repeat());
  context.note = fmt::format("{} by {}, which was {}", found->record.tool(), found->record.user(), found->state);
  co_return co_await context.hub.gateway.once_records().clear(request.id());
}

}  // namespace

void add_rule_service(Methods& methods) {
  methods.add(add_rule);
  methods.add(list_rules);
  methods.add(remove_rule);
  methods.add(list_repeats);
  methods.add(clear_repeat);
}

}  // namespace mcphub::admin
