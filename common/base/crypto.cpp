#include "common/base/crypto.h"

#include <openssl/evp.h>
#include <openssl/rand.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace mcphub {
namespace {

unsigned char* writable(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

const unsigned char* readable(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

constexpr size_t nonce_size = 12;
constexpr int tag_size = 16;

/// Writes `tag` when it encrypts, and checks it when it decrypts.
std::optional<std::string> run_gcm(bool encrypt, std::string_view key, std::string_view nonce, std::string_view input,
                                   std::string_view context, std::string& tag) {
  const std::unique_ptr<EVP_CIPHER_CTX, void (*)(EVP_CIPHER_CTX*)> owner(EVP_CIPHER_CTX_new(), EVP_CIPHER_CTX_free);
  EVP_CIPHER_CTX* cipher = owner.get();
  std::string output(input.size(), '\0');
  int size = 0;
  const bool done =
      key.size() == seal_key_size &&
      EVP_CipherInit(cipher, EVP_aes_256_gcm(), readable(key), readable(nonce), encrypt ? 1 : 0) == 1 &&
      EVP_CipherUpdate(cipher, nullptr, &size, readable(context), static_cast<int>(context.size())) == 1 &&
      EVP_CipherUpdate(cipher, writable(output), &size, readable(input), static_cast<int>(input.size())) == 1 &&
      (encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_SET_TAG, tag_size, tag.data()) == 1) &&
      EVP_CipherFinal_ex(cipher, writable(output), &size) == 1 &&
      (!encrypt || EVP_CIPHER_CTX_ctrl(cipher, EVP_CTRL_AEAD_GET_TAG, tag_size, tag.data()) == 1);
  if (!done) return std::nullopt;
  return output;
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
  std::string out(2 * bytes.size(), '0');
  for (char* at = out.data(); const unsigned char byte : bytes) {
    *at++ = digits[byte / 16];
    *at++ = digits[byte % 16];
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

std::string base64url(std::string_view bytes) {
  std::string text = base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

std::optional<std::string> decode_base64url(std::string_view text) {
  if (text.find_first_of("+/=") != std::string_view::npos) return std::nullopt;
  std::string padded(text);
  std::ranges::replace(padded, '-', '+');
  std::ranges::replace(padded, '_', '/');
  return decode_base64(padded.append((4 - text.size() % 4) % 4, '='));
}

std::string seal(std::string_view key, std::string_view plain, std::string_view context) {
  const std::string nonce = random_bytes(nonce_size);
  std::string tag(tag_size, '\0');
  const auto secret = run_gcm(true, key, nonce, plain, context, tag);
  if (!secret) std::abort();
  return nonce + tag + *secret;
}

std::optional<std::string> unseal(std::string_view key, std::string_view sealed, std::string_view context) {
  if (sealed.size() < nonce_size + tag_size) return std::nullopt;
  std::string tag(sealed.substr(nonce_size, tag_size));
  return run_gcm(false, key, sealed.substr(0, nonce_size), sealed.substr(nonce_size + tag_size), context, tag);
}

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  if (EVP_DigestInit(static_cast<EVP_MD_CTX*>(context_.get()), EVP_sha256()) != 1) std::abort();
}

void Sha256::add(std::string_view bytes) {
  if (EVP_DigestUpdate(static_cast<EVP_MD_CTX*>(context_.get()), readable(bytes), bytes.size()) != 1) std::abort();
}

std::string Sha256::finish() {
  std::string digest(32, '\0');
  if (EVP_DigestFinal(static_cast<EVP_MD_CTX*>(context_.get()), writable(digest), nullptr) != 1) std::abort();
  return digest;
}

}  // namespace mcphub
