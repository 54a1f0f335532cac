#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/text.h"
#include "common/mcp/json_text.h"

/// The hub and a server must never read a request differently. Some parsers fold the case of keys, some stop at a
/// NUL and some do not unescape, so a key that such a parser alone would take for a known one is refused.
namespace mcphub::mcp {

/// The keys that mean something in one object.
class KnownKeys {
 public:
  KnownKeys() = default;
  KnownKeys(std::initializer_list<std::string_view> keys);

  void add(const std::string& key);

  /// A sentence about the key if it is a look-alike.
  std::optional<std::string> judge_quoted(std::string_view quoted) const;

  /// The same for the first look-alike among the object's own keys.
  std::optional<std::string> judge(const json::Object& object) const;
  std::optional<std::string> judge_members(std::string_view object) const;

 private:
  /// `escaped` is its spelling where that had escapes.
  std::optional<std::string> judge(std::string_view key, std::string_view escaped) const;

  std::multimap<std::string, std::string, std::less<>> by_folded_;
  std::set<std::string, ShorterFirst> exact_;
  uint64_t sizes_ = 0;  ///< A bit for the size of each folded key.
};

/// The keys that a tool's input schema names, at every depth that it describes.
class SchemaKeys {
 public:
  explicit SchemaKeys(std::string_view schema);

  /// A sentence about the first look-alike in `arguments`.
  std::optional<std::string> judge(std::string_view arguments) const;

 private:
  /// One subschema. A place in the arguments may be described by several.
  struct Node {
    std::map<std::string, size_t, std::less<>> properties;
    KnownKeys keys;
    std::vector<size_t> same_place;  ///< `$ref`, `allOf` and their like.
    std::vector<size_t> any_member;
    std::vector<size_t> any_element;
  };
  struct Builder;

  std::optional<std::string> judge_at(std::string_view value, std::vector<size_t> nodes) const;

  std::vector<Node> nodes_;
};

}  // namespace mcphub::mcp
