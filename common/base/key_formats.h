#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace re2 {
class RE2;
}

namespace mcphub {

/// What the hub puts in place of what it hides.
inline constexpr std::string_view mask = "[mcphub:redacted]";

/// Patterns for credentials whose issuers give them a form that can be known.
const std::vector<std::shared_ptr<const re2::RE2>>& key_formats();

/// False if none of those can match, which is far quicker to tell.
bool may_hold_key(std::string_view text);

/// The text with the mask in place of each.
std::string mask_keys(std::string_view text);

/// For text that comes a line at a time, in which a private key takes many.
class KeyBlocks {
 public:
  /// The line, or the mask if it lies within such a key.
  std::string_view pass(std::string_view line);

 private:
  bool inside_ = false;
};

}  // namespace mcphub
