#pragma once

#include "cli/hosts/document.h"

namespace mcphub::cli {

/// JSON that may have comments, trailing commas and a byte order mark.

/// Plain JSON in which everything stands at the same offset. A text with no value gives an empty object.
std::expected<std::string, SyntaxFault> read_jsonc(std::string_view text);

/// As `Document::set`, in the style of what is around it. The text must be valid.
std::string edit_jsonc(std::string text, const KeyPath& path, std::string value);

std::string remove_from_jsonc(std::string text, const std::vector<KeyPath>& paths);

struct JsonLiberties {
  bool comments = false;
  bool trailing_commas = false;
  bool byte_order_mark = false;
};
JsonLiberties liberties_in(std::string_view text);

}  // namespace mcphub::cli
