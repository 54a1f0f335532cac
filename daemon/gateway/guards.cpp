#include "daemon/gateway/guards.h"

#include <fmt/format.h>
#include "common/base/key_formats.h"
#include "common/base/loop.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/policy/redactor.h"

namespace mcphub::gateway {
namespace {

/// Nearly every check is done on the loop. One that takes longer begins again on a worker.
constexpr size_t most_checked_at_once = 64U << 10U;
constexpr Duration quick_check = 2ms;
constexpr Duration longest_check = 2s;

std::optional<std::string> find_rule_lookalike(const Call& call) {
  const policy::Attempt attempt = call.attempt();
  std::optional<std::string> found;
  for (const policy::Rule* rule : call.route.server->rules->covering(attempt)) {
    if ((rule->when.empty() && rule->unless.empty() && rule->keys.empty()) || !rule->covers(attempt) ||
        rule->excuses(attempt) != nullptr)
      continue;
    auto look = [&](const policy::ArgumentPath& path) {
      found = found ? found : path.find_lookalike(call.arguments());
    };
    for (const policy::Condition& condition : rule->when) look(condition.path());
    for (const policy::Condition& condition : rule->unless) look(condition.path());
    std::ranges::for_each(rule->keys, look);
  }
  return found;
}

Task<std::optional<Verdict>> check_schema(const Call& call, const policy::Schema& schema) {
  using Finding = policy::Schema::Finding;
  Finding finding{Finding::out_of_time};
  if (call.arguments().size() <= most_checked_at_once) finding = schema.check(call.arguments(), quick_check);
  if (finding.kind == Finding::out_of_time)
    finding = co_await offload([&] { return schema.check(call.arguments(), longest_check); });
  if (finding.kind == Finding::valid) co_return std::nullopt;
  if (finding.kind == Finding::invalid)
    co_return refusal(call, finding.message + ". Correct the arguments, and call again.");
  co_return refusal(call, fmt::format("checking its arguments against the tool's schema {}. Send simpler ones; or a "
                                      "person can run mcphub config set --server {} validate=off.",
                                      finding.kind == Finding::too_deep ? "goes too deep" : "takes too long",
                                      call.route.server->name()));
}

}  // namespace

Task<std::optional<Verdict>> validate(Call& call) {
  json::Object& params = call.request.params;
  for (std::string_view key : {"arguments", "inputResponses"}) {
    if (params.get(key) == "null") params.take(key);
    if (params.has(key) && !json::is_object(params.get(key)))
      co_return protocol_error(mcp::code::invalid_params, fmt::format("Invalid params: {} must be an object", key));
  }
  if (auto lookalike = find_rule_lookalike(call)) co_return refusal(call, *lookalike + ".");
  if (policy::holds_mask(call.arguments())) {
    co_return refusal(
        call,
        fmt::format("its arguments hold {}, which stands for something that the hub hid from you, and would be written "
                    "in place of the real value. Leave that part out, or change only the parts around it.",
                    mask));
  }
  if (call.request.method != "tools/call") co_return std::nullopt;

  const Item::Arguments& known = call.route.item->arguments();
  if (auto lookalike = known.keys.judge(call.arguments())) co_return refusal(call, *lookalike + ".");
  call.request.mirrored.clear();
  for (const mcp::HeaderParameter& parameter : known.mirrored) {
    if (auto value = parameter.value_in(call.arguments()))
      call.request.mirrored.emplace_back(parameter.header, std::move(*value));
  }
  if (call.route.server->spec->settings.validate == store::ServerSettings::Validate::off) co_return std::nullopt;
  co_return co_await check_schema(call, known.schema);
}

std::optional<Verdict> check_definition(Call& call, const Route& route) {
  const auto& [server, item] = route;
  if (item == nullptr || call.task_session || server->directory->serves(*item)) return std::nullopt;
  call.round.ground = item->is_held ? Ground::held : Ground::screening;
  if (item->is_held)
    return refusal(call, fmt::format("its definition is new or has changed, and is held back until a person has looked "
                                     "at it. {}",
                                     have_user(call, fmt::format("run `mcphub review {}`", server->name()))));
  return refusal(call,
                 fmt::format("its definition is blocked as a possible prompt injection, for it {}. {}", item->suspicion,
                             have_user(call, fmt::format("run `mcphub scan {}`", server->name()))));
}

std::optional<Verdict> authorize(Call& call) {
  const policy::Decision& decision = call.decision.emplace(View::decide(*call.route.server, call.attempt()));
  if (decision.effect != policy::Decision::deny) return std::nullopt;
  return refusal(call, fmt::format("it is denied, because {}.{}", decision.reason(),
                                   for_model(call, "Do not try to get round this; tell the user.")));
}

std::optional<Verdict> check_limits(Call& call, policy::Limits& limits, bool charge) {
  if (!call.route.server->rules->has_limits || !call.is_a_use() || call.course.sent) return std::nullopt;
  const policy::Attempt attempt = call.attempt();
  const auto rules = policy::rules_for(call.route.server->rules->covering(attempt), policy::Rule::limit, attempt);
  const auto excess = limits.check(rules, call.caller.user, Clock::now());
  if (!excess && charge) {
    limits.charge(rules, call.caller.user, Clock::now());
    for (const policy::Rule* rule : rules) call.course.charged_limits.push_back(rule->id());
  }
  if (!excess) return std::nullopt;
  call.course.refusing_guard = excess->rule->id();
  const auto seconds = std::chrono::ceil<std::chrono::seconds>(excess->wait).count();
  return refusal(call, fmt::format("this user has reached the limit {} ({}). Try again in {}s{}.", excess->rule->id(),
                                   excess->rule->said().text(), seconds,
                                   seconds > 120 ? fmt::format(", which is about {}", format_age(excess->wait)) : ""));
}

}  // namespace mcphub::gateway
