#include <fmt/format.h>
#include <algorithm>
#include <filesystem>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/json_text.h"
#include "common/mcp/uris.h"
#include "daemon/policy/schema_nodes.h"

namespace mcphub::policy {
namespace {

constexpr size_t npos = std::string_view::npos;

/// RFC 3986, for a base that has no fragment.
std::string resolve_uri(const std::string& base, const std::string& reference) {
  if (reference.empty() || reference.starts_with('#')) return base + reference;
  if (reference.find(':') < reference.find_first_of("/?#")) return reference;
  const size_t scheme_end = base.find(':') + 1;
  if (reference.starts_with("//")) return base.substr(0, scheme_end) + reference;
  const size_t path =
      base.substr(scheme_end).starts_with("//") ? std::min(base.find('/', scheme_end + 2), base.size()) : scheme_end;
  const size_t tail = std::min(reference.find_first_of("?#"), reference.size());
  const std::filesystem::path folder =
      std::filesystem::path(path == base.size() ? "/" : base.substr(path, base.find('?') - path)).parent_path();
  return base.substr(0, path) + (folder / reference.substr(0, tail)).lexically_normal().string() +
         reference.substr(tail);
}

/// The steps of a JSON pointer in a URI's fragment.
std::vector<std::string> steps_of(std::string_view fragment) {
  const std::string pointer = mcp::percent_decoded(fragment);
  std::vector<std::string> steps;
  for (size_t at = 0; at < pointer.size(); ++at) {
    if (pointer[at] == '/') {
      steps.emplace_back();
    } else if (pointer[at] == '~' && at + 1 < pointer.size()) {
      ++at;
      steps.back() += pointer[at] == '1' ? '/' : '~';
    } else {
      steps.back() += pointer[at];
    }
  }
  return steps;
}

class Compiler {
 public:
  explicit Compiler(Schema::Compiled& into)
      : into_(into), is_draft7_(json::get(into.text, "$schema").contains("draft-0")) {
    SchemaResource& root = into.resources.emplace_back("schema:/root", into.text);
    resources_[root.uri] = &root;
    compile(into.text, &root);
    // Following one may compile more, with references of its own.
    while (!references_.empty()) {
      const auto [child, resource] = references_.back();
      references_.pop_back();
      child->node = follow(resolve_uri(resource->uri, child->name));
      into.is_whole = into.is_whole && child->node != nullptr;
    }
  }

 private:
  using Members = std::map<std::string, std::string_view, std::less<>>;

  const SchemaNode* compile(std::string_view text, SchemaResource* resource) {
    if (auto known = by_place_.find(text.data()); known != by_place_.end()) return known->second;
    SchemaNode& node = into_.nodes.emplace_back();
    by_place_[text.data()] = &node;
    node.is_false = text == "false";
    const Members& all = members_of(text);
    auto get = [&](std::string_view key) { return all.contains(key) ? all.find(key)->second : ""; };
    const bool only_refers = is_draft7_ && all.contains("$ref");

    if (const auto id = json::as_string(get("$id")); id && !only_refers) {
      const std::string uri = resolve_uri(resource->uri, *id);
      const size_t hash = std::min(uri.find('#'), uri.size());
      if (!id->starts_with('#'))
        resources_[uri.substr(0, hash)] = resource = &into_.resources.emplace_back(uri.substr(0, hash), text);
      if (hash + 1 < uri.size()) anchors_[uri] = &node;
    }
    node.resource = resource;
    homes_[&node] = resource;
    for (const std::string_view key : {"$anchor", "$dynamicAnchor"}) {
      if (const auto name = json::as_string(get(key))) anchors_[resource->uri + "#" + *name] = &node;
    }
    if (const auto name = json::as_string(get("$dynamicAnchor"))) resource->dynamic_anchors[*name] = &node;

    for (const auto& [key, value] : all) {
      if (key == "$defs" || key == "definitions") {
        for (const auto& [name, member] : members_of(value)) compile(member, resource);
      } else if (key == "then" || key == "else") {
        compile(value, resource);
      } else if (!only_refers || key == "$ref") {
        add_keyword(node, key, value, all);
      }
    }
    std::ranges::sort(node.keywords, {}, &Keyword::kind);
    for (Keyword& keyword : node.keywords) {
      if (keyword.kind == Keyword::ref || keyword.kind == Keyword::dynamic_ref)
        references_.emplace_back(keyword.children.data(), resource);
      node.has_unevaluated = keyword.kind >= Keyword::unevaluated_items;
    }
    return &node;
  }

  /// Of an array, by their indexes.
  const Members& members_of(std::string_view text) {
    auto [entry, is_new] = members_.try_emplace(text.data());
    if (!is_new) return entry->second;
    for (const auto& [key, value] : json::members(text)) entry->second[*json::as_string(key)] = value;
    for (const std::string_view element : json::elements(text))
      entry->second.emplace(std::to_string(entry->second.size()), element);
    return entry->second;
  }

  static std::optional<Keyword::Kind> kind_of(std::string_view key, bool is_draft7) {
    using enum Keyword::Kind;
    using Table = std::map<std::string_view, Keyword::Kind>;
    static const Table of_both{{"type", type},
                               {"const", constant},
                               {"enum", enumeration},
                               {"minimum", minimum},
                               {"maximum", maximum},
                               {"exclusiveMinimum", exclusive_minimum},
                               {"exclusiveMaximum", exclusive_maximum},
                               {"multipleOf", multiple_of},
                               {"minLength", min_length},
                               {"maxLength", max_length},
                               {"pattern", pattern},
                               {"minItems", min_items},
                               {"maxItems", max_items},
                               {"minProperties", min_properties},
                               {"maxProperties", max_properties},
                               {"required", required},
                               {"uniqueItems", unique_items},
                               {"properties", properties},
                               {"patternProperties", pattern_properties},
                               {"additionalProperties", additional_properties},
                               {"propertyNames", property_names},
                               {"items", items},
                               {"additionalItems", items},
                               {"contains", contains},
                               {"$ref", ref},
                               {"allOf", all_of},
                               {"anyOf", any_of},
                               {"oneOf", one_of},
                               {"not", negation},
                               {"if", condition},
                               {"dependencies", dependent_schemas}};
    static const Table newer{{"dependentRequired", dependent_required},
                             {"dependentSchemas", dependent_schemas},
                             {"prefixItems", prefix_items},
                             {"$dynamicRef", dynamic_ref},
                             {"unevaluatedItems", unevaluated_items},
                             {"unevaluatedProperties", unevaluated_properties}};
    if (of_both.contains(key)) return of_both.at(key);
    return !is_draft7 && newer.contains(key) ? std::optional(newer.at(key)) : std::nullopt;
  }

  void add_keyword(SchemaNode& node, std::string_view key, std::string_view value, const Members& all) {
    const auto kind = kind_of(key, is_draft7_);
    if (!kind) return;
    using enum Keyword::Kind;
    auto get = [&](std::string_view other) { return all.contains(other) ? all.find(other)->second : ""; };
    auto count = [](std::string_view number, double otherwise) {
      return static_cast<size_t>(std::clamp(json::as_number(number).value_or(otherwise), 0.0, 1e18));
    };
    Keyword keyword{*kind == items && json::is_array(value) ? prefix_items : *kind, value};
    auto add = [&](std::string name, std::string_view schema) {
      const bool is_schema = json::is_object(schema) || schema == "true" || schema == "false";
      keyword.children.push_back({std::move(name), schema, is_schema ? compile(schema, homes_[&node]) : nullptr});
    };
    switch (keyword.kind) {
      case type:
      case required:
        for (const std::string_view name : json::is_array(value) ? json::elements(value) : std::vector{value}) {
          if (json::is_string(name)) keyword.texts.insert(*json::as_string(name));
        }
        if (keyword.texts.empty()) return;
        // OpenAPI's word, which servers that are made from it pass on.
        if (*kind == type && get("nullable") == "true") keyword.texts.insert("null");
        break;
      case constant: keyword.texts.insert(json::canonical(value)); break;
      case enumeration:
        for (const std::string_view choice : json::elements(value)) keyword.texts.insert(json::canonical(choice));
        break;
      case pattern:
      case ref:
      case dynamic_ref:
        if (!json::is_string(value)) return;
        add(*json::as_string(value), {});
        break;
      case unique_items:
        if (value != "true") return;
        break;
      case properties:
      case pattern_properties:
      case dependent_required:
      case dependent_schemas:
        for (const auto& [name, member] : members_of(value)) add(name, member);
        break;
      case prefix_items:
      case all_of:
      case any_of:
      case one_of:
        for (const std::string_view element : json::elements(value)) add({}, element);
        break;
      case condition:
        for (const std::string_view branch : {value, get("then"), get("else")}) add({}, branch);
        break;
      case items:
        add({}, value);
        if (key == "additionalItems" && !json::is_array(get("items"))) return;
        keyword.least = json::elements(key == "items" ? is_draft7_ ? "" : get("prefixItems") : get("items")).size();
        break;
      case contains:
        keyword.least = count(is_draft7_ ? "" : get("minContains"), 1);
        keyword.most = count(is_draft7_ ? "" : get("maxContains"), 1e18);
        [[fallthrough]];
      case additional_properties:
      case property_names:
      case negation:
      case unevaluated_items:
      case unevaluated_properties: add({}, value); break;
      default:
        if (!json::is_number(value)) return;
        keyword.least = count(value, 0);
    }
    for (Keyword::Child& child : keyword.children) {
      if (*kind != pattern && *kind != pattern_properties) break;
      into_.is_whole = child.pattern.emplace(child.name).is_understood() && into_.is_whole;
    }
    node.keywords.push_back(std::move(keyword));
  }

  const SchemaNode* follow(const std::string& uri) {
    if (anchors_.contains(uri)) return anchors_[uri];
    const size_t hash = uri.find('#');
    const std::string pointer = hash == npos ? "" : uri.substr(hash + 1);
    const auto found = resources_.find(uri.substr(0, hash));
    if (found == resources_.end() || (!pointer.empty() && !pointer.starts_with('/'))) return nullptr;
    SchemaResource* resource = found->second;
    std::string_view text = resource->text;
    for (const std::string& step : steps_of(pointer)) {
      const Members& all = members_of(text);
      if (!all.contains(step)) return nullptr;
      text = all.at(step);
      if (by_place_.contains(text.data())) resource = homes_[by_place_[text.data()]];
    }
    return compile(text, resource);
  }

  Schema::Compiled& into_;
  bool is_draft7_;
  std::map<const char*, const SchemaNode*> by_place_;
  std::map<const char*, Members> members_;
  std::map<const SchemaNode*, SchemaResource*> homes_;
  std::map<std::string, SchemaResource*> resources_;
  std::map<std::string, const SchemaNode*> anchors_;
  std::vector<std::pair<Keyword::Child*, const SchemaResource*>> references_;
};

}  // namespace

Schema::Compiled::Compiled(std::string_view schema) : text(schema.empty() ? "true" : schema) {
  const Compiler compiler(*this);
}

}  // namespace mcphub::policy
