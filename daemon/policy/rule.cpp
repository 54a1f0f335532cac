#include "daemon/policy/rule.h"

#include <fmt/format.h>
#include <algorithm>
#include <filesystem>
#include "common/base/text.h"
#include "common/mcp/uris.h"

namespace mcphub::policy {
namespace {

using Texts = google::protobuf::RepeatedPtrField<std::string>;

bool has(const Texts& texts, std::string_view text) {
  return std::ranges::count(texts, text) > 0;
}

bool is_joined(std::string_view whole, std::string_view server, std::string_view name) {
  return whole.size() == server.size() + 2 + name.size() && whole.starts_with(server) && whole.ends_with(name) &&
         whole.substr(server.size()).starts_with("__");
}

/// URL parsers also drop control characters and turn backslashes.
std::string decoded(std::string_view uri) {
  std::string text = mcp::percent_decoded(uri);
  std::erase_if(text, [](unsigned char c) { return c < ' '; });
  std::ranges::replace(text, '\\', '/');
  return text;
}

/// The URI as a server may come to read it: decoded, without its query, and with its dot segments resolved.
std::string plain_uri(std::string_view uri) {
  const std::string text = decoded(trim(uri.substr(0, uri.find_first_of("?#"))));
  const size_t scheme_end = text.find(':') + 1;
  const size_t path =
      text.substr(scheme_end).starts_with("//") ? std::min(text.find('/', scheme_end + 2), text.size()) : scheme_end;
  std::string origin = to_lower(text.substr(0, path));
  if (origin.starts_with("file:") && !origin.contains('*')) origin = "file://";
  return origin + std::filesystem::path(text.substr(path)).lexically_normal().string();
}

Truth covers_resource(const Texts& globs, const Attempt& attempt) {
  // Servers differ in how far up `..` leads, and in how often they decode.
  if (attempt.uri.size() > 65536 || (decoded(decoded(attempt.uri)) + "/").contains("/../")) return Truth::unclear;
  size_t spellings = 0;
  const std::string plain = plain_uri(attempt.uri);
  auto any = [&](const auto& test) { return std::ranges::any_of(globs, test); };
  // The glob may be written for the URI as hosts know it, which has the server's name in it.
  auto own = [&](std::string_view glob) {
    const auto qualified = mcp::unqualify(glob);
    return qualified && glob_matches(qualified->server, attempt.server) ? qualified->uri : std::string(glob);
  };
  spellings += any([&](const std::string& glob) { return glob_matches(own(glob), attempt.uri); }) ? 1 : 0;
  spellings += any([&](const std::string& glob) {
    return glob_matches(own(glob), plain) || glob_matches(plain_uri(own(glob)), plain);
  })
                   ? 1
                   : 0;
  return static_cast<Truth>(spellings);
}

}  // namespace

bool target_covers(std::string_view target, std::string_view server, std::string_view name) {
  if (glob_matches(target, server)) return true;
  if (!target.starts_with(server) && target.substr(0, server.size()).find_first_of("*?") == std::string_view::npos)
    return false;
  fmt::memory_buffer whole;
  for (const std::string_view part : {server, std::string_view("__"), name}) whole.append(part);
  return glob_matches(target, {whole.data(), whole.size()});
}

bool Rule::may_concern(std::string_view server) const {
  const std::string_view target = said().target();
  const std::string_view fixed = target.substr(0, std::min(target.find_first_of("*?"), target.find("__")));
  const bool is_open = fixed.size() < target.size() && target[fixed.size()] != '_';
  return is_open ? (std::string(server) + "_").starts_with(fixed) : fixed == server;
}

bool Rule::covers(std::string_view server, std::string_view name, std::string_view public_name) const {
  const std::string& target = said().target();
  if (kind == consent) return target == server || target == fmt::format("{}__{}", server, name);
  // People write what they see, so a name that was changed to fit can still be narrowed by it; but never widened.
  const bool was_changed = !public_name.empty() && !is_joined(public_name, server, name);
  if (!public_name.empty() && !was_changed) return glob_matches(target, server) || glob_matches(target, public_name);
  return target_covers(target, server, name) || (kind != allow && was_changed && glob_matches(target, public_name));
}

const char* Rule::excuses(const Attempt& attempt) const {
  const v1::Rule& rule = said();
  auto is_in = [&](const Texts& groups) {
    return std::ranges::any_of(groups,
                               [&](const std::string& group) { return attempt.accounts.is_in(attempt.user, group); });
  };
  if (stored.expires_ms() != 0 && stored.expires_ms() <= unix_millis()) return "it has expired";
  if (!rule.users().empty() && !has(rule.users(), attempt.user)) return "it is for other users";
  if (!rule.groups().empty() && !is_in(rule.groups())) return "it is for other groups";
  if (!rule.clients().empty() && !has(rule.clients(), attempt.client)) return "it is for other clients";
  if (has(rule.except_users(), attempt.user) || is_in(rule.except_groups())) return "this user is excepted";
  return nullptr;
}

Rule::Match Rule::match(const Attempt& attempt) const {
  const v1::Rule& rule = said();
  if (!covers(attempt)) return {Truth::no, "it has another target"};
  if (const char* excuse = excuses(attempt)) return {Truth::no, excuse};
  if (!rule.risks().empty() && (attempt.kind != Attempt::tool || !has(rule.risks(), name_of(attempt.risk))))
    return {Truth::no, "it is for other risk classes"};

  const bool is_strict = kind != allow;
  if (!rule.resources().empty()) {
    if (attempt.kind != Attempt::resource) return {Truth::no, "it is for resources"};
    if (attempt.uri.empty()) return {Truth::unclear, "it depends on the resource"};
    const Truth covered = covers_resource(rule.resources(), attempt);
    if (covered == Truth::no || (covered == Truth::unclear && !is_strict))
      return {Truth::no, "it is for other resources"};
  }
  if (when.empty() && unless.empty()) return {Truth::yes, "it covers this"};
  if (!attempt.arguments) return {Truth::unclear, "it depends on the arguments"};

  constexpr const char* unclear =
      "cannot be told, for the argument is missing, mixed, of another form or not one that is taken";
  auto judge = [&](const Condition& condition) {
    return condition.path().may_be_taken_by(attempt.definition, attempt.named_arguments)
               ? condition.judge(*attempt.arguments, attempt.user)
               : Truth::unclear;
  };
  Match found{Truth::yes, nullptr};
  for (const Condition& condition : when) {
    const Truth truth = judge(condition);
    if (truth == Truth::no) return {Truth::no, "does not hold", &condition};
    if (truth == Truth::unclear && !is_strict) return {Truth::no, unclear, &condition};
    if (truth == Truth::unclear || found.condition == nullptr)
      found = {Truth::yes, truth == Truth::yes ? "holds" : unclear, &condition};
  }
  for (const Condition& condition : unless) {
    const Truth truth = judge(condition);
    if (truth == Truth::no) return {Truth::yes, "does not hold", &condition};
    if (truth == Truth::unclear && is_strict) return {Truth::yes, unclear, &condition};
    found = {Truth::no, truth == Truth::yes ? "holds" : unclear, &condition};
  }
  return found;
}

std::string Rule::Match::text() const {
  return condition == nullptr ? reason : fmt::format("the condition '{}' {}", condition->text(), reason);
}

std::vector<const Rule*> rules_for(Rules rules, Rule::Kind kind, const Attempt& attempt) {
  std::vector<const Rule*> found;
  for (const Rule* rule : rules) {
    if (rule->kind == kind && rule->match(attempt).applies != Truth::no) found.push_back(rule);
  }
  return found;
}

}  // namespace mcphub::policy
