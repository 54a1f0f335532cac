#include <fmt/format.h>
#include <algorithm>
#include "common/base/text.h"
#include "daemon/admin/arguments.h"
#include "daemon/admin/rule_draft.h"
#include "daemon/gateway/guards.h"
#include "daemon/gateway/routing.h"

namespace mcphub::admin {
namespace {

constexpr int most_changes = 200;

Task<Result<>> explain(Context& context, const v1::ExplainRequest& request, v1::ExplainResponse& response) {
  gateway::Call call{.snapshot = context.hub.snapshots.current(), .caller = context.caller};
  const gateway::Snapshot& snapshot = *call.snapshot;
  if (!request.user().empty()) call.caller.user = request.user();
  if (!request.client().empty()) call.caller.client = request.client();
  if (call.caller.user != context.caller.user && !context.caller.admin)
    co_return fail(ErrorCode::denied, "only an admin may ask about others");
  if (!snapshot.accounts.users.contains(call.caller.user)) co_return fail(identity::no_such_user(call.caller.user));
  const auto arguments = checked_arguments(request.arguments(), snapshot.settings);
  if (!arguments) co_return fail(arguments.error());
  const auto draft = RuleDraft::of(context, request);
  if (!draft) co_return fail(draft.error());

  const std::string name = json::quote(request.name());
  call.request.method = request.name().contains(':')                            ? "resources/read"
                        : call.view().find(gateway::Kind::tool, request.name()) ? "tools/call"
                                                                                : "prompts/get";
  call.request.params = {{"name", name}, {"uri", name}, {"arguments", *arguments}};
  const bool is_found = !resolve(call, context.hub.gateway.claims());
  const auto rules = is_found ? draft->rules_of(*call.route.server) : std::vector<const policy::Rule*>();
  response.set_hidden(
      is_found &&
      (!call.view().is_in_profile(call.route) ||
       gateway::View::decide(*call.route.server, rules, call.view().attempt(call.route, call.own_uri)).effect ==
           policy::Decision::deny));
  if (!is_found || (response.hidden() && !context.caller.admin))
    co_return fail(ErrorCode::not_found,
                   fmt::format("there is no tool, prompt or resource named '{}'", excerpt(request.name())), {},
                   "mcphub tools lists the tools");
  if (const auto refusal = trim(request.arguments()).empty() ? std::nullopt : co_await validate(call)) {
    const auto content = json::elements(refusal->reply.body.get("content"));
    response.set_invalid(content.empty() ? refusal->reply.body.string("message")
                                         : json::Object(content[0]).string("text"));
  }

  const auto& [server, item] = call.route;
  const policy::Attempt attempt = call.attempt();
  const policy::Decision decision = gateway::View::decide(*server, rules, attempt);
  response.set_decision(std::string(decision.effect_name()));
  response.set_rule(decision.rule_id());
  response.set_reason(decision.reason());
  response.set_risk(std::string(name_of(attempt.risk)));
  if (attempt.kind == policy::Attempt::tool)
    response.set_risk_reason(server->spec->settings.risks.contains(item->name)
                                 ? "the server's settings say so"
                                 : policy::classify(item->name, item->definition).reason);
  for (const policy::Rule* rule : rules) {
    if (!rule->covers(attempt) || (!context.caller.admin && rule->excuses(attempt) != nullptr)) continue;
    const policy::Rule::Match match = rule->match(attempt);
    auto& finding = *response.add_rules();
    *finding.mutable_rule() = rule->said();
    finding.set_applies(match.applies != policy::Truth::no);
    finding.set_reason(match.text());
  }
  co_return Result<>();
}

/// Decides recorded calls by other rules. It may run on a worker.
class Replay {
 public:
  Replay(const gateway::Snapshot& snapshot, const RuleDraft& draft, v1::ReplayResponse& response)
      : snapshot_(snapshot), draft_(draft), response_(response) {}

  void add(const audit::Record& record) {
    using policy::Attempt;
    const auto server = snapshot_.servers.find(record.server());
    const bool is_tool = record.method() == "tools/call";
    const bool is_use = is_tool || record.method() == "prompts/get" || record.method() == "resources/read";
    if (!is_use || record.decision().empty() || server == snapshot_.servers.end()) return;

    Attempt attempt{snapshot_.accounts,
                    record.user(),
                    record.client(),
                    record.server(),
                    is_tool                 ? Attempt::tool
                    : record.name().empty() ? Attempt::resource
                                            : Attempt::prompt,
                    record.name(),
                    record.tool(),
                    mcp::find_risk(record.risk()).value_or(mcp::Risk::read),
                    record.uri(),
                    record.arguments()};
    const gateway::Directory& directory = *server->second.for_user(record.user()).directory;
    if (const gateway::Item* item = (is_tool ? directory.tools : directory.prompts).find(record.name())) {
      attempt.risk = server->second.risk_of(*item);
      attempt.definition = item->definition;
    }
    auto [own, is_new] = by_server_.try_emplace(record.server());
    if (is_new) own->second = draft_.rules_of(server->second);
    const auto fallback = server->second.spec->settings.default_decision;
    const policy::Decision decision = policy::decide(own->second, fallback, attempt);

    response_.set_examined(response_.examined() + 1);
    attempt.arguments.reset();
    const bool is_uncertain = record.arguments_altered() && policy::decide(own->second, fallback, attempt).conditional;
    if (decision.effect_name() != record.decision()) {
      response_.set_changed(response_.changed() + 1);
    } else if (!is_uncertain) {
      return;
    }
    if (response_.changes_size() == most_changes) return;
    auto& change = *response_.add_changes();
    *change.mutable_record() = record;
    change.set_decision(std::string(decision.effect_name()));
    change.set_rule(decision.rule_id());
    change.set_uncertain(is_uncertain);
  }

 private:
  const gateway::Snapshot& snapshot_;
  const RuleDraft& draft_;
  std::map<std::string, std::vector<const policy::Rule*>> by_server_;
  v1::ReplayResponse& response_;
};

Task<Result<>> replay(Context& context, const v1::ReplayRequest& request, v1::ReplayResponse& response) {
  const auto snapshot = context.hub.snapshots.current();
  const auto since = time_ago(request.since());
  if (!since) co_return fail(since.error());
  const auto draft = RuleDraft::of(context, request);
  if (!draft) co_return fail(draft.error());
  if (draft->proposed() && draft->proposed()->kind > policy::Rule::deny)
    co_return fail(ErrorCode::invalid, "only allow, ask and deny change a decision");

  Replay run(*snapshot, *draft, response);
  auto add = [&](uint64_t /*seq*/, std::string_view line) {
    if (audit::peek(line, "kind") == "call") run.add(audit::read_record(line));
    return true;
  };
  co_return co_await context.hub.audit.scan_calls(context.hub.audit.last(), *since, add, context.stop);
}

}  // namespace

void add_explaining(Methods& methods) {
  methods.add(explain);
  methods.add(replay);
}

}  // namespace mcphub::admin
