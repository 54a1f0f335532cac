#include "daemon/policy/condition.h"

#include <fmt/format.h>
#include <re2/re2.h>
#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/json_number.h"

namespace mcphub::policy {
namespace {

constexpr std::string_view user_variable = "$user";

Truth truth_of(bool holds) {
  return holds ? Truth::yes : Truth::no;
}

std::string with_user(std::string text, std::string_view user) {
  for (size_t at = 0; (at = text.find(user_variable, at)) != std::string::npos; at += user.size())
    text.replace(at, user_variable.size(), user);
  return text;
}

bool is_quoted(std::string_view text) {
  return text.size() >= 2 && (text[0] == '\'' || text[0] == '"') && text.back() == text[0];
}

/// A value as a person writes it, as JSON.
std::string literal_of(std::string_view text) {
  if (text == user_variable) return {};
  if (!json::is_array(text) && !json::is_object(text) && !json::check(text)) return std::string(text);
  return json::quote(is_quoted(text) ? text.substr(1, text.size() - 2) : text);
}

char type_of(std::string_view value) {
  return json::is_number(value) ? '0' : value[0] == 'f' ? 't' : value[0];
}

Truth is_among(std::string_view value, const std::vector<std::string>& choices, std::string_view user) {
  const std::string given = json::canonical(value);
  bool has_its_type = false;
  for (const std::string& choice : choices) {
    const std::string wanted = choice.empty() ? json::quote(user) : choice;
    if (wanted == given) return Truth::yes;
    // Most servers round what they read. Whole numbers are often ids, which they keep whole.
    if (json::is_number(given) && given.contains("e-") && json::as_number(given) == json::as_number(wanted))
      return Truth::unclear;
    has_its_type = has_its_type || type_of(wanted) == type_of(value);
  }
  // A server in C would stop reading at a NUL.
  return has_its_type && !given.contains("\\u0000") ? Truth::no : Truth::unclear;
}

Truth lies_under(const std::string& path, const std::string& folder) {
  // Servers trim paths, strip quotes from them, decode them and turn their backslashes, and none may find a way up.
  const std::string lower = to_lower(path);
  const bool may_be_read_otherwise = path != trim(path) || path.contains('\0') || path.contains("\\.") ||
                                     path.contains(".\\") || path.ends_with(".\"") || path.ends_with(".'") ||
                                     lower.contains("%2e") || lower.contains("%2f") || lower.contains("%5c");
  if (!path.starts_with('/') || may_be_read_otherwise || path.size() > 65536) return Truth::unclear;
  auto normal = [](const std::string& text) {
    return std::filesystem::path("/./" + text + "/").lexically_normal().string();
  };
  return truth_of(normal(path).starts_with(normal(folder)));
}

}  // namespace

Result<std::shared_ptr<const RE2>> compile_pattern(const std::string& expression, bool dot_matches_newline) {
  RE2::Options options;
  options.set_log_errors(false);
  options.set_dot_nl(dot_matches_newline);
  auto pattern = std::make_shared<const RE2>(expression, options);
  if (pattern->ok()) return pattern;
  return fail(ErrorCode::invalid, fmt::format("'{}' is not a regular expression", excerpt(expression)),
              excerpt(pattern->error()), "the syntax is RE2's, which has no lookaround and no backreferences");
}

struct ArgumentPath::Search {
  /// Null unless look-alikes are looked for.
  const std::map<size_t, mcp::KnownKeys>* keys = nullptr;
  std::vector<std::string_view> values;
  std::optional<std::string> lookalike;

  void descend(std::string_view value, std::string_view path) {
    const std::string_view step = path.substr(0, path.find('.'));
    const std::string_view rest = path.substr(std::min(step.size() + 1, path.size()));
    if (json::is_array(value)) {
      const auto elements = json::elements(value);
      if (const auto index = json::as_integer(step))
        return descend(static_cast<size_t>(*index) < elements.size() ? elements[*index] : "", rest);
      if (elements.empty()) values.emplace_back();
      for (const std::string_view element : elements) descend(element, path);
    } else if (path.empty() || !json::is_object(value)) {
      values.push_back(path.empty() ? value : "");
    } else {
      if (!lookalike && keys != nullptr) lookalike = keys->at(path.size()).judge_members(value);
      // Some servers read a key with dots as a path, and others do not, so it can only make things unclear.
      if (const std::string_view whole = rest.empty() ? "" : json::get(value, path); !whole.empty()) descend(whole, {});
      descend(json::get(value, step), rest);
    }
  }
};

Result<ArgumentPath> ArgumentPath::parse(std::string_view text) {
  if (text.empty() || text.starts_with('.') || text.ends_with('.') || text.contains("..") ||
      text.find_first_of("*'\"") != std::string_view::npos)
    return fail(ErrorCode::invalid, fmt::format("'{}' is not an argument such as path or order.total", excerpt(text)));
  ArgumentPath path;
  path.text_ = text;
  path.steps_ = split(text, '.');
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view step = rest.substr(0, rest.find('.'));
    path.keys_[rest.size()] = {step, rest};
    rest.remove_prefix(std::min(step.size() + 1, rest.size()));
  }
  return path;
}

std::vector<std::string_view> ArgumentPath::values_in(std::string_view arguments) const {
  Search search;
  search.descend(arguments, text_);
  return std::move(search.values);
}

ArgumentNames argument_names(std::string_view schema) {
  ArgumentNames names;
  if (json::is_object(json::get(schema, "items"))) return names;
  for (const json::MemberView& member : json::EachMember(json::get(schema, "properties")))
    names.insert(*json::as_string(member.quoted_key));
  return names;
}

bool ArgumentPath::may_be_taken_by(std::string_view definition, const ArgumentNames* named) const {
  if (named != nullptr && steps_.size() == 1 && named->contains(steps_[0])) return true;
  std::string_view schema = json::get(definition, "inputSchema");
  if (schema.empty() && !definition.empty()) {
    return std::ranges::any_of(json::elements(json::get(definition, "arguments")), [&](std::string_view argument) {
      return json::as_string(json::get(argument, "name")) == steps_[0];
    });
  }
  for (const std::string& step : steps_) {
    while (json::is_object(json::get(schema, "items"))) schema = json::get(schema, "items");
    if (json::as_integer(step)) continue;
    const std::string_view properties = json::get(schema, "properties");
    const std::string_view above = std::exchange(schema, json::get(properties, step));
    if (!schema.empty()) continue;
    const json::Object here(above);
    if (std::ranges::any_of(std::array{"$ref", "allOf", "anyOf", "oneOf", "if"},
                            [&](const char* key) { return here.has(key); }))
      return definition.contains(json::quote(step));
    const bool is_open = here.has("patternProperties") ||
                         (here.has("additionalProperties") && here.get("additionalProperties") != "false");
    return properties.empty() || (is_open && json::members(properties).empty());
  }
  return true;
}

std::optional<std::string> ArgumentPath::find_lookalike(std::string_view arguments) const {
  Search search{&keys_};
  search.descend(arguments, text_);
  return std::move(search.lookalike);
}

Result<Condition> Condition::parse(std::string_view text) {
  constexpr std::array<std::string_view, 9> spellings{"==", "!=", "<=", ">=", "<", ">", "in ", "matches ", "under "};
  Condition condition;
  condition.text_ = text = trim(text);
  const size_t end = std::min(text.find_first_of(" \t=!<>"), text.size());
  const std::string_view rest = trim(text.substr(end));
  const auto* spelling =
      std::ranges::find_if(spellings, [&](std::string_view known) { return rest.starts_with(known); });
  const std::string_view value = spelling == spellings.end() ? "" : trim(rest.substr(spelling->size()));
  const std::string what = fmt::format("'{}' is not a condition", excerpt(text));
  if (value.empty() || value.starts_with('=')) {
    return fail(ErrorCode::invalid, what,
                "a condition is ARG OP VALUE, with OP one of ==, !=, <, <=, >, >=, in, matches and under",
                "write it in single quotes, so that the shell leaves $user alone: 'owner == $user'");
  }
  condition.operator_ = static_cast<Operator>(spelling - spellings.begin());
  auto path = ArgumentPath::parse(text.substr(0, end));
  auto read = path ? condition.read_value(value) : fail(path.error());
  if (!read) return fail(read.error().within(what));
  condition.path_ = std::move(*path);
  return condition;
}

Result<> Condition::read_value(std::string_view text) {
  if (operator_ == Operator::matches || operator_ == Operator::under) {
    operand_ = is_quoted(text) ? text.substr(1, text.size() - 2) : text;
    static const RE2 joined(R"(\s(?:&&|\|\||and|or)\s+\S+\s*(?:[=!<>]=?|in |matches |under ))");
    if (!is_quoted(text) && RE2::PartialMatch(operand_, joined))
      return fail(ErrorCode::invalid, "it joins several", {}, "give each condition a flag of its own");
    if (operator_ == Operator::under) {
      if (operand_.starts_with('/') && !operand_.contains('*')) return {};
      return fail(ErrorCode::invalid, "under takes a folder's absolute path, without wildcards");
    }
    auto pattern = compile_pattern(with_user(operand_, "user"), true);
    if (!pattern) return fail(pattern.error());
    if (!operand_.contains(user_variable)) pattern_ = *pattern;
    return {};
  }
  // Read as one piece of text, `a && b == c` would never match, and a deny rule would quietly do nothing.
  static const RE2 quoted(R"re("(?:[^"\\]|\\.)*"|'[^']*')re");
  static const RE2 several(R"([^,\s\[(]\s+[^,\s\])]|&&|\|\||[=!<>]=)");
  std::string bare(text);
  RE2::GlobalReplace(&bare, quoted, "q");
  if (RE2::PartialMatch(bare, several))
    return fail(ErrorCode::invalid, "its value is more than one word", {},
                "put text with spaces in quotes, write a list as a,b and give each condition a flag of its own");
  if (operator_ != Operator::in) {
    values_ = {literal_of(text)};
  } else if (json::is_array(text) && !json::check(text)) {
    for (const std::string_view element : json::elements(text)) values_.emplace_back(element);
  } else {
    const bool has_brackets =
        (text.starts_with('[') && text.ends_with(']')) || (text.starts_with('(') && text.ends_with(')'));
    for (const std::string& word : split(has_brackets ? text.substr(1, text.size() - 2) : text, ','))
      values_.push_back(literal_of(word));
  }
  for (std::string& value : values_) value = json::canonical(value);
  if (values_.empty()) return fail(ErrorCode::invalid, "its list is empty");
  const bool orders = operator_ != Operator::equal && operator_ != Operator::unequal && operator_ != Operator::in;
  if (orders && !json::is_number(values_[0])) return fail(ErrorCode::invalid, "only numbers can be less or greater");
  return {};
}

Truth Condition::judge(std::string_view arguments, std::string_view user) const {
  auto pattern = pattern_;
  if (operator_ == Operator::matches && !pattern)
    pattern = compile_pattern(with_user(operand_, "(?:" + RE2::QuoteMeta(user) + ")"), true).value_or(nullptr);
  auto judge_one = [&](std::string_view value) {
    using enum Operator;
    if (value.empty()) return Truth::unclear;
    if (operator_ == equal || operator_ == in || operator_ == unequal) {
      const Truth found = is_among(value, values_, user);
      return operator_ != unequal || found == Truth::unclear ? found : truth_of(found == Truth::no);
    }
    if (operator_ == matches || operator_ == under) {
      const auto text = json::as_string(value);
      if (!text || text->contains('\0') || (operator_ == matches && !pattern)) return Truth::unclear;
      return operator_ == under ? lies_under(*text, with_user(operand_, user))
                                : truth_of(RE2::FullMatch(*text, *pattern));
    }
    if (!json::is_number(value)) return Truth::unclear;
    auto holds = [&](auto order) {
      return operator_ == less            ? order < 0
             : operator_ == greater       ? order > 0
             : operator_ == less_or_equal ? order <= 0
                                          : order >= 0;
    };
    // Most servers round what they read, and must come to the same answer.
    const bool exactly = holds(json::Decimal(value) <=> json::Decimal(values_[0]));
    const auto rounded = json::as_number(value);
    return rounded && holds(*rounded <=> json::as_number(values_[0]).value_or(0)) != exactly ? Truth::unclear
                                                                                             : truth_of(exactly);
  };
  std::optional<Truth> common;
  for (const std::string_view value : path_.values_in(arguments)) {
    const Truth truth = judge_one(value);
    if (truth != common.value_or(truth)) return Truth::unclear;
    common = truth;
  }
  return common.value_or(Truth::unclear);
}

}  // namespace mcphub::policy
