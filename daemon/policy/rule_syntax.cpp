#include <fmt/format.h>
#include <re2/re2.h>
#include <algorithm>
#include <array>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/policy/redactor.h"
#include "daemon/policy/rule.h"

namespace mcphub::policy {
namespace {

using Texts = google::protobuf::RepeatedPtrField<std::string>;

constexpr size_t max_rule_size = 16U << 10U;
constexpr uint64_t max_rate = 1'000'000;
constexpr std::array<std::string_view, 7> kind_names{"allow", "ask", "deny", "limit", "once", "redact", "consent"};

std::unexpected<Error> bad(std::string message, std::string hint = {}) {
  return fail(ErrorCode::invalid, std::move(message), {}, std::move(hint));
}

struct List {
  std::string_view flag;
  Texts* texts;
  bool has_commas;
  std::optional<Rule::Kind> only_for;
};

std::array<List, 14> lists_of(v1::Rule& rule) {
  return {{{"--user", rule.mutable_users(), true},
           {"--group", rule.mutable_groups(), true},
           {"--client", rule.mutable_clients(), true},
           {"--except-user", rule.mutable_except_users(), true},
           {"--except-group", rule.mutable_except_groups(), true},
           {"--risk", rule.mutable_risks(), true},
           {"--resource", rule.mutable_resources(), false},
           {"--when", rule.mutable_when(), false},
           {"--unless", rule.mutable_unless(), false},
           {"--approver", rule.mutable_approvers(), true, Rule::ask},
           {"--key", rule.mutable_keys(), true, Rule::once},
           {"--field", rule.mutable_fields(), true, Rule::redact},
           {"--pattern", rule.mutable_patterns(), false, Rule::redact},
           {"--kind", rule.mutable_kinds(), true, Rule::redact}}};
}

/// Puts the lists in order, so that one rule has one text and one id.
Result<> tidy(v1::Rule& rule, Rule::Kind kind) {
  std::string text = fmt::format("{} {}", rule.kind(), shell_word(rule.target()));
  if (kind == Rule::limit) text += " " + rule.rate();
  if (kind == Rule::once) text += " --within " + rule.within();
  std::string shown = text;
  for (const auto& [flag, texts, has_commas, only_for] : lists_of(rule)) {
    std::set<std::string> entries;
    for (const std::string& given : *texts) {
      const auto parts = has_commas ? split(given, ',') : std::vector{given};
      // Left out, it would widen the rule.
      if (parts.empty() || given.empty()) return bad(fmt::format("a value of {} is empty", flag));
      entries.insert(parts.begin(), parts.end());
    }
    if (!entries.empty() && only_for.value_or(kind) != kind)
      return bad(fmt::format("{} does not go with {}", flag, rule.kind()));
    texts->Assign(entries.begin(), entries.end());
    for (const std::string& entry : entries) {
      const std::string word = entry.contains('$') && !entry.contains('\'') ? "'" + entry + "'" : shell_word(entry);
      text += fmt::format(" {} {}", flag, word);
      // A shell would expand braces. Their quotes are no part of the id, under which rules are stored.
      shown += fmt::format(" {0} {2}{1}{2}", flag, word, word == entry && entry.contains('{') ? "'" : "");
    }
  }
  // One that ends must not take the place of the same that does not.
  rule.set_id(hex(sha256(rule.expires().empty() ? text : text + " --for")).substr(0, 8));
  rule.set_text(std::move(shown));
  return {};
}

Result<> check_names(const v1::Rule& rule) {
  const std::string& target = rule.target();
  if (auto checked = check_target(target); !checked) return checked;
  for (const auto& [noun, names] : {std::pair("user", &rule.users()),
                                    {"user", &rule.except_users()},
                                    {"group", &rule.groups()},
                                    {"group", &rule.except_groups()},
                                    {"group", &rule.approvers()},
                                    {"client", &rule.clients()}}) {
    for (const std::string& name : *names) {
      if (auto named = identity::check_name(noun, name); !named) return named;
    }
  }
  for (const std::string& risk : rule.risks()) {
    if (!mcp::find_risk(risk))
      return bad(fmt::format("'{}' is not one of {}", excerpt(risk), fmt::join(mcp::risk_names, ", ")));
  }
  if (!rule.resources().empty() &&
      (!rule.risks().empty() || !rule.when().empty() || !rule.unless().empty() || rule.kind() == "once"))
    return bad("--resource does not go with once, --risk, --when or --unless, which are for calls");
  if (!rule.resources().empty() && target.contains("__") && !target.ends_with("__*"))
    return bad("with --resource, the target is a server");
  return {};
}

Result<> read_rate(std::string_view text, Rule& rule) {
  const size_t slash = std::min(text.find('/'), text.size());
  const std::string period(text.substr(std::min(slash + 1, text.size())));
  const auto count = parse_count(text.substr(0, slash));
  const auto window = parse_duration(period.size() == 1 ? "1" + period : period);
  if (!count || !window || *count > max_rate)
    return bad(fmt::format("'{}' is not a rate such as 10/1m, of at most {} calls", excerpt(text), max_rate));
  rule.count = *count;
  rule.window = *window;
  rule.stored.mutable_rule()->set_rate(fmt::format("{}/{}", *count, format_duration(*window)));
  return {};
}

template <class Parsed>
Result<> parse_each(const Texts& texts, std::vector<Parsed>& into) {
  for (const std::string& text : texts) {
    auto parsed = Parsed::parse(text);
    if (!parsed) return fail(parsed.error());
    into.push_back(std::move(*parsed));
  }
  return {};
}

Result<> read_masks(const v1::Rule& said, Rule& rule) {
  if (said.fields().empty() && said.patterns().empty() && said.kinds().empty())
    return bad("it does not say what to redact", "add --field, --pattern or --kind");
  for (const std::string& kind : said.kinds()) {
    if (std::ranges::count(Redactor::kind_names, kind) == 0)
      return bad(fmt::format("'{}' is not one of {}", excerpt(kind), fmt::join(Redactor::kind_names, ", ")));
  }
  for (const std::string& field : said.fields()) {
    if (Redactor::steps_of(field).empty())
      return bad(fmt::format("'{}' is not a field such as customer.address", excerpt(field)));
  }
  for (const std::string& expression : said.patterns()) {
    auto pattern = compile_pattern(expression, false);
    if (!pattern) return fail(pattern.error());
    if (RE2::FullMatch("", **pattern))
      return bad(fmt::format("the pattern '{}' matches empty text", excerpt(expression)));
    rule.patterns.push_back(std::move(*pattern));
  }
  return {};
}

}  // namespace

Result<Rule> Rule::compile(store::v1::StoredRule stored) {
  Rule rule{std::move(stored)};
  v1::Rule& said = *rule.stored.mutable_rule();
  said.clear_text();
  if (said.ByteSizeLong() > max_rule_size) return bad("the rule is over the limit of " + format_size(max_rule_size));
  const auto* kind = std::ranges::find(kind_names, said.kind());
  if (kind == kind_names.end()) return bad(fmt::format("'{}' is not a kind of rule", excerpt(said.kind())));
  rule.kind = static_cast<Kind>(kind - kind_names.begin());
  if ((rule.kind != limit && !said.rate().empty()) || (rule.kind != once && !said.within().empty()))
    return bad("only a limit has a rate, and only a once rule a window");

  Result<> done;
  if (rule.kind == limit) done = read_rate(said.rate(), rule);
  if (rule.kind == once) {
    const auto window = parse_duration(said.within());
    if (!window) return fail(window.error());
    said.set_within(format_duration(rule.window = *window));
  }
  if (done) done = tidy(said, rule.kind);
  if (done && rule.kind != consent) done = check_names(said);
  if (done) done = parse_each(said.when(), rule.when);
  if (done) done = parse_each(said.unless(), rule.unless);
  if (done) done = parse_each(said.keys(), rule.keys);
  if (done && rule.kind == redact) done = read_masks(said, rule);
  if (!done) return fail(done.error());
  return rule;
}

Result<> check_target(const std::string& target) {
  const std::string server = target.substr(0, std::min(target.find("__"), target.find_first_of("*?")));
  if (target.empty() || target.ends_with("__") || target.starts_with('_') || server != to_lower(server) ||
      !is_made_of(server + "a", server.size() < target.size() && target[server.size()] != '_' && server.ends_with('_')
                                    ? "-_"
                                    : "-")) {
    return bad(fmt::format("'{}' is not a target", excerpt(target)),
               "write SERVER, SERVER__TOOL, or a glob in quotes such as 'files__write_*'");
  }
  return {};
}

}  // namespace mcphub::policy
