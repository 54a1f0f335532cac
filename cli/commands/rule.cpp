#include "cli/commands/rule.h"

#include <fmt/format.h>
#include "cli/output.h"

namespace mcphub::cli {
namespace {

Result<> add_rule(const Invocation& invocation, std::string kind) {
  v1::AddRuleRequest request;
  *request.mutable_rule() = read_rule(invocation, std::move(kind));
  request.set_lifetime(invocation.get("--for"));
  if (invocation.has("--for") && request.lifetime().empty())
    return fail(ErrorCode::invalid, "the value of --for is empty");
  return invocation.ask<v1::AddRuleResponse>(request, [](const auto& response) {
    const v1::Rule& rule = response.rule();
    print(fmt::format("Added the rule {}: {}{}", rule.id(), rule.text(),
                      rule.expires().empty() ? "" : ", until " + rule.expires()));
    warn_of(response.warnings());
  });
}

Command rule_command(const std::string& kind, std::string summary, std::string example,
                     std::vector<Parameter> own = {}) {
  own.insert(own.begin(), {"TARGET", "SERVER, SERVER__TOOL, or a glob in quotes", "", Parameter::required});
  own.push_back({"--for", "It ends after this time", "DURATION"});
  return {kind, std::move(summary), std::move(example), with_rule_parameters(std::move(own)),
          [kind](const Invocation& invocation) { return add_rule(invocation, kind); }};
}

}  // namespace

std::vector<Parameter> with_rule_parameters(std::vector<Parameter> own) {
  constexpr auto many = Parameter::many;
  own.insert(own.end(), {{"--user", "Only for this user", "USER", many},
                         {"--group", "Only for this group", "GROUP", many},
                         {"--client", "Only through this client", "CLIENT", many},
                         {"--except-user", "Not for this user", "USER", many},
                         {"--except-group", "Not for this group", "GROUP", many},
                         {"--risk", "Only for tools of this class: read, write, destructive, message, money or exec",
                          "CLASS", many},
                         {"--resource", "Only for resources with such a URI", "GLOB", many},
                         {"--when", "Only if the arguments meet this, such as 'amount > 100'", "COND", many},
                         {"--unless", "Not if they meet this, such as 'path under /srv/docs'", "COND", many}});
  return own;
}

v1::Rule read_rule(const Invocation& invocation, std::string kind) {
  v1::Rule rule;
  rule.set_kind(std::move(kind));
  rule.set_target(invocation.get("TARGET"));
  rule.set_rate(invocation.get("RATE"));
  rule.set_within(invocation.get("--within"));
  for (const auto& [flag, list] : {std::pair("--user", rule.mutable_users()),
                                   {"--group", rule.mutable_groups()},
                                   {"--client", rule.mutable_clients()},
                                   {"--except-user", rule.mutable_except_users()},
                                   {"--except-group", rule.mutable_except_groups()},
                                   {"--risk", rule.mutable_risks()},
                                   {"--resource", rule.mutable_resources()},
                                   {"--when", rule.mutable_when()},
                                   {"--unless", rule.mutable_unless()},
                                   {"--approver", rule.mutable_approvers()},
                                   {"--key", rule.mutable_keys()},
                                   {"--field", rule.mutable_fields()},
                                   {"--pattern", rule.mutable_patterns()},
                                   {"--kind", rule.mutable_kinds()}}) {
    list->Add(invocation.all(flag).begin(), invocation.all(flag).end());
  }
  return rule;
}

std::vector<Command> rule_commands() {
  constexpr auto many = Parameter::many;
  return {rule_command("allow", "Lets calls pass without a question", "mcphub allow files --risk write"),
          rule_command("ask", "Has a person approve calls first", "mcphub ask hr__file_complaint --approver hr",
                       {{"--approver", "Someone else of this group must approve", "GROUP", many}}),
          rule_command("deny", "Refuses calls", "mcphub deny files__write_file --unless 'path under /srv/docs'"),
          rule_command("limit", "Limits how often each user may call", "mcphub limit mail__send 10/1h",
                       {{"RATE", "N/DURATION", "", Parameter::required}}),
          rule_command("once", "Keeps a repeated call from being sent again",
                       "mcphub once hr__file_complaint --within 30d --key employee",
                       {{"--within", "How long a call counts", "DURATION", Parameter::required},
                        {"--key", "The arguments that make two calls the same; by default all", "ARG,...", many}}),
          rule_command("redact", "Masks parts of what servers answer",
                       "mcphub redact orders --field address --kind email,phone",
                       {{"--field", "A member of any JSON in it, such as customer.address", "PATH", many},
                        {"--pattern", "Text that matches this", "REGEX", many},
                        {"--kind", "Any of keys, email, phone and card", "KIND,...", many}})};
}

}  // namespace mcphub::cli
