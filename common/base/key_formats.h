#pragma once

#include <string>
#include <string_view>

namespace mcphub {

/// What the hub puts in place of what it hides.
inline constexpr std::string_view mask = "[mcphub:redacted]";

/// An RE2 pattern for credentials whose issuers give them a form that can be known.
const char* key_formats();

/// The text with the mask in place of each.
std::string mask_keys(std::string_view text);

}  // namespace mcphub
