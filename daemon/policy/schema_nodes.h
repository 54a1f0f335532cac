#pragma once

#include <deque>
#include <map>
#include <set>
#include <vector>
#include "daemon/policy/schema.h"
#include "daemon/policy/schema_pattern.h"

namespace mcphub::policy {

/// A schema once it is compiled. For the validator's sources only.
struct SchemaNode;

/// A schema with an `$id`, or the root.
struct SchemaResource {
  std::string uri;
  std::string_view text;
  std::map<std::string, const SchemaNode*> dynamic_anchors;
};

struct Keyword {
  /// In the order in which they are checked: the cheap ones first, and last those that depend on the others.
  enum Kind {
    type,
    constant,
    enumeration,
    minimum,
    maximum,
    exclusive_minimum,
    exclusive_maximum,
    multiple_of,
    min_length,
    max_length,
    pattern,
    min_items,
    max_items,
    min_properties,
    max_properties,
    required,
    dependent_required,
    unique_items,
    properties,
    pattern_properties,
    additional_properties,
    property_names,
    dependent_schemas,
    prefix_items,
    items,
    contains,
    ref,
    dynamic_ref,
    all_of,
    any_of,
    one_of,
    negation,
    condition,
    unevaluated_items,
    unevaluated_properties
  };
  struct Child {
    std::string name;
    std::string_view text;
    const SchemaNode* node = nullptr;  ///< Null where it is absent, or a reference leads nowhere.
    std::optional<SchemaPattern> pattern;
  };

  Kind kind;
  std::string_view value;
  std::vector<Child> children;  ///< By name, if they have one.
  std::set<std::string, std::less<>>
      texts;         ///< The canonical values of `enum` and `const`, or the names of `type` and `required`.
  size_t least = 0;  ///< Of `items`, its first index. Of `contains`, with `most`, how many.
  size_t most = SIZE_MAX;
};

struct SchemaNode {
  bool is_false = false;
  bool has_unevaluated = false;
  const SchemaResource* resource = nullptr;
  std::vector<Keyword> keywords;
};

struct Schema::Compiled {
  explicit Compiled(std::string_view schema);

  std::string text;
  std::deque<SchemaResource> resources;
  std::deque<SchemaNode> nodes;  ///< The root comes first.
  bool is_whole = true;
};

}  // namespace mcphub::policy
