#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mcphub {

/// Heuristics for credentials that have no known form: by what they are called, where they stand and how they look.

/// Whether a variable, a header or a flag of that name is likely to hold one.
bool names_credential(std::string_view name);

struct Credential {
  size_t start;
  size_t end;
  std::string name;  ///< What the text calls it, if anything.
};

/// Those in the value of a variable, a header or a flag; or with an empty name, in any text. `known` are credentials
/// wherever they stand. They come in order, and do not overlap.
std::vector<Credential> find_credentials(std::string_view name, std::string_view text,
                                         const std::vector<std::string>& known = {});

}  // namespace mcphub
