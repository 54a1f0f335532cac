#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace mcphub {

/// The 32 raw bytes of the digest.
std::string sha256(std::string_view bytes);

/// From the system's secure generator.
std::string random_bytes(size_t count);

std::string hex(std::string_view bytes);

/// The standard alphabet, padded. Decoding accepts only what encoding would write.
std::string base64(std::string_view bytes);
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace mcphub
