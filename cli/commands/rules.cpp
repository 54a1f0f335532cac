#include <fmt/format.h>
#include "cli/commands/content.h"
#include "cli/commands/rule.h"
#include "cli/output.h"
#include "common/base/text.h"

namespace mcphub::cli {
namespace {

Result<> list_rules(const Invocation& invocation) {
  return invocation.ask<v1::ListRulesResponse>(v1::ListRulesRequest(), [](const auto& response) {
    if (response.rules().empty()) return note("There are no rules, so each server's default decides");
    // Not a table, whose last column may be cut.
    for (const v1::Rule& rule : response.rules())
      print(fmt::format("{}  {}{}", rule.id(), excerpt(rule.text(), SIZE_MAX),
                        rule.expires().empty() ? "" : "  (until " + rule.expires() + ")"));
  });
}

Result<> remove_rule(const Invocation& invocation) {
  v1::RemoveRuleRequest request;
  request.set_id(invocation.get("ID"));
  return invocation.ask<v1::RemoveRuleResponse>(request, [](const auto& response) {
    print(fmt::format("Removed the rule {}: {}", response.rule().id(), response.rule().text()));
  });
}

Result<> explain(const Invocation& invocation) {
  auto arguments = read_json_argument(invocation);
  if (!arguments) return fail(arguments.error());
  v1::ExplainRequest request;
  request.set_name(invocation.get("TOOL"));
  request.set_arguments(std::move(*arguments));
  request.set_user(invocation.get("--user"));
  request.set_client(invocation.get("--client"));
  return invocation.ask<v1::ExplainResponse>(request, [](const auto& response) {
    print(fmt::format("Decision: {}{}", response.decision(),
                      response.hidden() ? ", whatever the arguments, so it is not listed" : ""));
    print("Because:  " + excerpt(response.reason(), SIZE_MAX));
    if (!response.risk_reason().empty())
      print(fmt::format("Risk:     {}, for {}", response.risk(), response.risk_reason()));
    if (!response.invalid().empty()) print("But first: " + response.invalid());
    for (const auto& finding : response.rules()) {
      print(fmt::format("\n{}  {}\n  {}: {}", finding.rule().id(), excerpt(finding.rule().text(), SIZE_MAX),
                        finding.applies() ? "applies" : "does not apply", excerpt(finding.reason(), SIZE_MAX)));
    }
  });
}

Result<> replay(const Invocation& invocation) {
  v1::ReplayRequest request;
  const v1::Rule flags = read_rule(invocation, invocation.get("KIND"));
  if (flags.ByteSizeLong() > 0 && !invocation.has("TARGET"))
    return fail(ErrorCode::invalid, "a proposed rule is written as its command", {},
                "mcphub rules replay deny files__write_file");
  if (invocation.has("TARGET")) *request.mutable_proposed() = flags;
  request.mutable_without()->Add(invocation.all("--without").begin(), invocation.all("--without").end());
  request.set_since(invocation.get("--since"));
  return invocation.ask<v1::ReplayResponse>(request, [](const auto& response) {
    std::vector<std::vector<std::string>> rows{{"TIME", "USER", "TOOL", "WAS", "WOULD BE", "RULE", "ARGUMENTS"}};
    bool is_uncertain = false;
    for (const auto& change : response.changes()) {
      const v1::AuditRecord& record = change.record();
      is_uncertain = is_uncertain || change.uncertain();
      rows.push_back({record.time(), record.user(), record.tool().empty() ? record.uri() : record.tool(),
                      record.decision(), change.decision() + (change.uncertain() ? "?" : ""), change.rule(),
                      excerpt(record.arguments())});
    }
    if (rows.size() > 1) print_table(rows);
    print(fmt::format("{} of {} would be decided differently", response.changed(),
                      count_of(static_cast<int>(response.examined()), "recorded call")));
    if (is_uncertain) note("A ? marks a call whose arguments the log has masked or cut");
  });
}

}  // namespace

std::vector<Command> rules_commands() {
  return {{"rules", "Lists, removes and tries out rules, guards and consents"},
          {"rules list", "Lists the rules, the guards and the users' consents", "mcphub rules list", {}, list_rules},
          {"rules remove",
           "Removes a rule or a guard, or revokes a consent",
           "mcphub rules remove 3fa91c07",
           {{"ID", "As mcphub rules list shows it", "", Parameter::required}},
           remove_rule},
          {"rules explain",
           "Shows which rule would decide a call, and why",
           R"(mcphub rules explain files__write_file '{"path":"/etc/passwd","content":""}')",
           {{"TOOL", "A tool, a prompt or a resource's URI", "", Parameter::required},
            {"JSON", "The arguments; - reads them from standard input"},
            {"--user", "For this user instead of you", "USER"},
            {"--client", "Through this client", "CLIENT"}},
           explain},
          {"rules replay", "Shows what the present rules, and a proposed one, would have changed in the recorded calls",
           "mcphub rules replay deny files__write_file --unless 'path under /srv/docs'",
           with_rule_parameters({{"KIND", "Of a proposed rule: allow, ask or deny"},
                                 {"TARGET", "Its target"},
                                 {"--approver", "Of a proposed ask rule", "GROUP", Parameter::many},
                                 {"--without", "As if this rule were removed", "ID", Parameter::many},
                                 {"--since", "Only the calls of this last while", "DURATION"}}),
           replay}};
}

}  // namespace mcphub::cli
