#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mcphub::json {

/// The most that `max_depth` may be. Code that walks checked text may recurse this deep.
inline constexpr size_t depth_ceiling = 1024;

struct Rules {
  size_t max_depth = 256;
  /// Keys are compared after unescaping.
  bool unique_keys = false;
};

struct Flaw {
  enum Kind { syntax, too_deep, duplicate_key };
  Kind kind;
  std::string message;
  size_t offset = 0;  ///< Of a fault of syntax.
};

/// Checks that `text` is one JSON value in UTF-8, in one pass and without building anything. Unlike the parsers of
/// the JSON libraries it accepts all that the grammar does: numbers of any length, and lone surrogate escapes.
std::optional<Flaw> check(std::string_view text, Rules rules = {});

bool is_utf8(std::string_view text);

}  // namespace mcphub::json
