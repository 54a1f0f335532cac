#pragma once

#include <memory>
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
/// The alphabet for URLs, without padding.
std::string base64url(std::string_view bytes);
std::optional<std::string> decode_base64url(std::string_view text);

inline constexpr size_t seal_key_size = 32;

/// Encrypts with AES-256-GCM under a random nonce. `context` is not part of the result, but must be the same to unseal.
std::string seal(std::string_view key, std::string_view plain, std::string_view context);

/// Nothing if the key or the context differs, or a byte was changed.
std::optional<std::string> unseal(std::string_view key, std::string_view sealed, std::string_view context);

/// SHA-256 of bytes that come in parts.
class Sha256 {
 public:
  Sha256();
  void add(std::string_view bytes);
  std::string finish();

 private:
  std::shared_ptr<void> context_;
};

}  // namespace mcphub
