#include "daemon/policy/schema.h"

#include <fmt/format.h>
#include <algorithm>
#include <unordered_set>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/json_number.h"
#include "common/mcp/json_text.h"
#include "daemon/policy/schema_nodes.h"

namespace mcphub::policy {
namespace {

/// Schemas within schemas, references counted. It bounds the stack.
constexpr size_t max_depth = 800;

struct Failure {
  std::string path;
  std::string problem;
};
using Outcome = std::optional<Failure>;

Outcome wrong(std::string problem) {
  return Failure{{}, std::move(problem)};
}

/// One value of the arguments, taken apart once for all the schemas that describe it.
struct Value {
  explicit Value(std::string_view value) : text(value), parts(json::elements(value)) {
    for (const auto& [key, member] : json::EachMember(value)) {
      keys.push_back(*json::as_string(key));
      parts.push_back(member);
    }
  }

  bool has(std::string_view key) const { return std::ranges::count(keys, key) > 0; }

  std::string step_to(size_t part) const {
    if (keys.empty()) return fmt::format("[{}]", part);
    return is_made_of(keys[part], "_-$") ? "." + excerpt(keys[part], 80)
                                         : fmt::format("[{}]", excerpt(json::quote(keys[part]), 80));
  }

  std::string_view type() const {
    constexpr std::array<std::string_view, 7> names{"object",  "array", "string", "boolean",
                                                    "boolean", "null",  "number"};
    return names.at(std::min<size_t>(std::string_view("{[\"tfn").find(text[0]), 6));
  }

  std::string_view text;
  std::vector<std::string_view> parts;
  std::vector<std::string> keys;
};

/// For each part of a value, whether a schema has judged it.
using Seen = std::vector<bool>;

/// The keywords that judge a value without other schemas.
Outcome check_own(const Keyword& keyword, const Value& value) {
  using enum Keyword::Kind;
  auto must = [&](bool holds, std::string_view what, std::string_view unit = {}) {
    return holds ? Outcome() : wrong(fmt::format("must {} {}{}", what, excerpt(keyword.value, 400), unit));
  };
  auto bounded = [&](bool applies, size_t size, std::string_view unit) {
    const bool is_least = keyword.kind == min_length || keyword.kind == min_items || keyword.kind == min_properties;
    return must(!applies || (is_least ? size >= keyword.least : size <= keyword.least),
                is_least ? "have at least" : "have at most", unit);
  };
  if (keyword.kind >= minimum && keyword.kind <= multiple_of) {
    if (!json::is_number(value.text)) return {};
    const json::Decimal number(value.text);
    const json::Decimal bound(keyword.value);
    switch (keyword.kind) {
      case minimum: return must(number >= bound, "be at least");
      case maximum: return must(number <= bound, "be at most");
      case exclusive_minimum: return must(number > bound, "be more than");
      case exclusive_maximum: return must(number < bound, "be less than");
      default: return must(number.is_multiple_of(bound), "be a multiple of");
    }
  }
  switch (keyword.kind) {
    case type:
      if (keyword.texts.contains(value.type()) ||
          (json::is_number(value.text) && keyword.texts.contains("integer") && json::Decimal(value.text).is_integer()))
        return {};
      return wrong(fmt::format("must be of type {}, not {}",
                               excerpt(fmt::format("{}", fmt::join(keyword.texts, " or "))), value.type()));
    case constant:
    case enumeration:
      return must(keyword.texts.contains(json::canonical(value.text)), keyword.kind == constant ? "be" : "be one of");
    case min_length:
    case max_length: {
      const std::string text = json::as_string(value.text).value_or("");
      return bounded(json::is_string(value.text),
                     std::ranges::count_if(text, [](unsigned char c) { return (c & 0xc0U) != 0x80; }), " characters");
    }
    case min_items:
    case max_items: return bounded(json::is_array(value.text), value.parts.size(), " items");
    case min_properties:
    case max_properties: return bounded(json::is_object(value.text), value.parts.size(), " properties");
    case required: {
      if (!json::is_object(value.text)) return {};
      auto missing = keyword.texts;
      for (const std::string& key : value.keys) missing.erase(key);
      if (missing.empty()) return {};
      const std::string first = missing.extract(missing.begin()).value();
      return Failure{"." + excerpt(first, 80),
                     missing.empty()
                         ? "is required"
                         : "is required, and so is " + excerpt(fmt::format("{}", fmt::join(missing, ", ")), 400)};
    }
    case unique_items: {
      std::unordered_set<std::string> earlier;
      for (size_t at = 0; value.keys.empty() && at < value.parts.size(); ++at) {
        if (!earlier.insert(json::canonical(value.parts[at])).second)
          return Failure{value.step_to(at), "repeats an earlier item"};
      }
      return {};
    }
    default: return {};
  }
}

/// One run of the validator.
class Run {
 public:
  explicit Run(Duration time) : deadline_(Clock::now() + time) {}

  /// Adds to `seen`, if there is one, only if the value passes.
  Outcome check(const SchemaNode* node, const Value& value, Seen* seen) {
    if (scope_.size() > max_depth) stopped = Schema::Finding::too_deep;
    if (Clock::now() > deadline_) stopped = Schema::Finding::out_of_time;
    if (stopped) return Failure();
    if (node == nullptr) {
      ++unknowns_;
      return {};
    }
    if (node->is_false) return wrong("is not allowed");
    Seen own(seen != nullptr || node->has_unevaluated ? value.parts.size() : 0);
    scope_.push_back(node->resource);
    Outcome outcome;
    for (auto keyword = node->keywords.begin(); keyword != node->keywords.end() && !outcome; ++keyword) {
      outcome = keyword->kind == Keyword::pattern ? check_pattern(*keyword, value)
                : keyword->kind == Keyword::dependent_required || keyword->kind == Keyword::dependent_schemas
                    ? check_dependents(*keyword, value, own.empty() ? nullptr : &own)
                : keyword->kind < Keyword::properties ? check_own(*keyword, value)
                : keyword->kind >= Keyword::ref && keyword->kind <= Keyword::condition
                    ? check_in_place(*keyword, value, own.empty() ? nullptr : &own)
                    : check_parts(*node, *keyword, value, own);
    }
    scope_.pop_back();
    for (size_t at = 0; seen != nullptr && !outcome && at < own.size(); ++at) (*seen)[at] = (*seen)[at] || own[at];
    return outcome;
  }

  std::optional<Schema::Finding::Kind> stopped;

 private:
  /// True also if that cannot be told.
  bool is_found(const Keyword::Child& child, std::string_view text) {
    if (!child.pattern->is_understood()) return ++unknowns_ > 0;
    const auto found = child.pattern->is_found_in(text, deadline_);
    if (!found) stopped = Schema::Finding::out_of_time;
    return found.value_or(true);
  }

  Outcome check_pattern(const Keyword& keyword, const Value& value) {
    if (!json::is_string(value.text) || is_found(keyword.children[0], *json::as_string(value.text))) return {};
    return wrong("must match the pattern " + excerpt(keyword.children[0].name, 400));
  }

  Outcome check_dependents(const Keyword& keyword, const Value& value, Seen* seen) {
    for (const std::string& key : value.keys) {
      const Keyword::Child* child = find_child(keyword, key);
      if (child == nullptr) continue;
      for (const std::string_view other : json::elements(child->text)) {
        if (const auto name = json::as_string(other); name && !value.has(*name))
          return Failure{"." + excerpt(*name, 80), fmt::format("is required when {} is given", excerpt(key, 80))};
      }
      if (auto outcome = child->node != nullptr ? check(child->node, value, seen) : Outcome()) return outcome;
    }
    return {};
  }

  static const Keyword::Child* find_child(const Keyword& keyword, const std::string& name) {
    const auto found = std::ranges::lower_bound(keyword.children, name, {}, &Keyword::Child::name);
    return found != keyword.children.end() && found->name == name ? &*found : nullptr;
  }

  bool is_additional(const SchemaNode& node, const std::string& key) {
    return std::ranges::none_of(node.keywords, [&](const Keyword& other) {
      if (other.kind == Keyword::properties) return find_child(other, key) != nullptr;
      return other.kind == Keyword::pattern_properties &&
             std::ranges::any_of(other.children, [&](const Keyword::Child& child) { return is_found(child, key); });
    });
  }

  static std::string known_properties(const SchemaNode& node) {
    const auto known = std::ranges::find(node.keywords, Keyword::properties, &Keyword::kind);
    if (known == node.keywords.end() || known->children.empty()) return {};
    std::string names;
    for (const Keyword::Child& child : known->children) names.append(names.empty() ? "" : ", ").append(child.name);
    return "; the properties are " + excerpt(names, 400);
  }

  /// The keywords that apply schemas to members and elements.
  Outcome check_parts(const SchemaNode& node, const Keyword& keyword, const Value& value, Seen& seen) {
    using enum Keyword::Kind;
    const bool of_arrays = keyword.kind == prefix_items || keyword.kind == items || keyword.kind == contains ||
                           keyword.kind == unevaluated_items;
    if (of_arrays ? !json::is_array(value.text) : !json::is_object(value.text)) return {};
    const size_t unknowns = unknowns_;
    size_t passed = 0;
    for (size_t at = 0; at < value.parts.size(); ++at) {
      Outcome outcome;
      auto apply = [&](const Keyword::Child* child) {
        if (child == nullptr || outcome) return;
        outcome = check(child->node, Value(value.parts[at]), nullptr);
        if (!outcome && !seen.empty()) seen[at] = true;
      };
      const Keyword::Child* only = keyword.children.data();
      switch (keyword.kind) {
        case properties: apply(find_child(keyword, value.keys[at])); break;
        case pattern_properties:
          for (const Keyword::Child& child : keyword.children)
            apply(child.pattern->is_understood() && is_found(child, value.keys[at]) ? &child : nullptr);
          break;
        case additional_properties:
          apply(is_additional(node, value.keys[at]) ? only : nullptr);
          if (outcome && only->text == "false") outcome->problem += known_properties(node);
          break;
        case property_names:
          outcome = check(only->node, Value(json::quote(value.keys[at])), nullptr);
          if (outcome) outcome->problem.insert(0, "has a name that ");
          break;
        case prefix_items: apply(at < keyword.children.size() ? only + at : nullptr); break;
        case items:
        case contains: apply(keyword.kind == contains || at >= keyword.least ? only : nullptr); break;
        default: apply(seen[at] || unknowns_ > 0 ? nullptr : only);
      }
      if (!outcome) ++passed;
      if (outcome && (keyword.kind != contains || stopped))
        return Failure{value.step_to(at) + outcome->path, std::move(outcome->problem)};
    }
    if (keyword.kind != contains || unknowns != unknowns_ || (passed >= keyword.least && passed <= keyword.most))
      return {};
    return wrong(fmt::format("must have at {} {} items that fit {}", passed < keyword.least ? "least" : "most",
                             passed < keyword.least ? keyword.least : keyword.most, excerpt(keyword.value, 300)));
  }

  /// A dynamic reference goes to the outermost anchor of its name, if where it points is such an anchor too.
  const SchemaNode* target_of(const Keyword& keyword) const {
    const auto& [uri, text, node, pattern] = keyword.children[0];
    if (keyword.kind == Keyword::ref || node == nullptr || !uri.contains('#')) return node;
    const std::string name = uri.substr(uri.find('#') + 1);
    if (!node->resource->dynamic_anchors.contains(name)) return node;
    for (const SchemaResource* resource : scope_) {
      if (resource->dynamic_anchors.contains(name)) return resource->dynamic_anchors.at(name);
    }
    return node;
  }

  Outcome check_choices(const Keyword& keyword, const Value& value, Seen* seen) {
    const size_t unknowns = unknowns_;
    std::vector<Failure> failures;
    size_t passed = 0;
    for (const Keyword::Child& child : keyword.children) {
      auto outcome = check(child.node, value, seen);
      if (stopped) return outcome;
      if (!outcome && keyword.kind == Keyword::any_of && seen == nullptr) return {};
      if (outcome) failures.push_back(std::move(*outcome));
      passed += outcome ? 0 : 1;
    }
    if (passed > 1 && keyword.kind == Keyword::one_of && unknowns == unknowns_)
      return wrong("must fit only one of its forms, and fits several");
    if (passed > 0 || failures.empty()) return {};
    // The form that the value got furthest into is most likely the one that was meant.
    auto depth = [](const Failure& failure) {
      return std::ranges::count(failure.path, '.') + std::ranges::count(failure.path, '[');
    };
    const Failure& deepest = *std::ranges::max_element(failures, {}, depth);
    std::string problem = deepest.problem;
    for (const Failure& other : failures) {
      if (&other == &deepest || depth(other) < depth(deepest) || problem.size() > 600) continue;
      problem += fmt::format("; or {} {}",
                             other.path == deepest.path ? "it" : other.path.substr(other.path.starts_with('.') ? 1 : 0),
                             other.problem.substr(0, other.problem.find("; or ")));
    }
    return Failure{deepest.path, std::move(problem)};
  }

  /// The keywords that apply other schemas to the same value. What is not understood in them refuses nothing.
  Outcome check_in_place(const Keyword& keyword, const Value& value, Seen* seen) {
    const size_t unknowns = unknowns_;
    switch (keyword.kind) {
      case Keyword::all_of:
        for (const Keyword::Child& child : keyword.children) {
          if (auto outcome = check(child.node, value, seen)) return outcome;
        }
        return {};
      case Keyword::any_of:
      case Keyword::one_of: return check_choices(keyword, value, seen);
      case Keyword::negation:
        if (check(keyword.children[0].node, value, nullptr) || unknowns != unknowns_) return {};
        return wrong("must not fit " + excerpt(keyword.value, 300));
      case Keyword::condition: {
        const SchemaNode* branch = keyword.children[check(keyword.children[0].node, value, seen) ? 2 : 1].node;
        return branch == nullptr || unknowns != unknowns_ ? Outcome() : check(branch, value, seen);
      }
      default: return check(target_of(keyword), value, seen);
    }
  }

  TimePoint deadline_;
  std::vector<const SchemaResource*> scope_;
  size_t unknowns_ = 0;
};

}  // namespace

Schema::Schema(std::string_view text) : compiled_(std::make_shared<Compiled>(text)) {}

bool Schema::is_whole() const {
  return compiled_->is_whole;
}

Schema::Finding Schema::check(std::string_view value, Duration time) const {
  Run run(time);
  const Outcome outcome = run.check(&compiled_->nodes.front(), Value(value), nullptr);
  if (run.stopped) return {*run.stopped};
  if (!outcome) return {};
  return {Finding::invalid, fmt::format("arguments{} {}", excerpt(outcome->path, 600), outcome->problem)};
}

}  // namespace mcphub::policy
