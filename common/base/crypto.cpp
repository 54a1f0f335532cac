#include "common/base/crypto.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <cstdlib>

namespace mcphub {
namespace {

unsigned char* writable(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

const unsigned char* readable(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

}  // namespace

std::string sha256(std::string_view bytes) {
  static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  std::string digest(32, '\0');
  if (EVP_Digest(readable(bytes), bytes.size(), writable(digest), nullptr, algorithm, nullptr) != 1) std::abort();
  return digest;
}

std::string random_bytes(size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes(writable(bytes), static_cast<int>(count)) != 1) std::abort();
  return bytes;
}

std::string hex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string out;
  for (unsigned char byte : bytes) {
    out += digits[byte / 16];
    out += digits[byte % 16];
  }
  return out;
}

std::string base64(std::string_view bytes) {
  std::string out((bytes.size() + 2) / 3 * 4 + 1, '\0');
  out.resize(EVP_EncodeBlock(writable(out), readable(bytes), static_cast<int>(bytes.size())));
  return out;
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string out(text.size(), '\0');
  int size = EVP_DecodeBlock(writable(out), readable(text), static_cast<int>(text.size()));
  size -= static_cast<int>(text.ends_with('=')) + static_cast<int>(text.ends_with("=="));
  if (size < 0) return std::nullopt;
  out.resize(size);
  if (base64(out) != text) return std::nullopt;
  return out;
}

}  // namespace mcphub
