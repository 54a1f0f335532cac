#include "daemon/oauth/jwt.h"

#include <fmt/format.h>
#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <openssl/rsa.h>
#include <algorithm>
#include <array>
#include "common/base/crypto.h"
#include "common/base/listeners.h"
#include "common/base/text.h"
#include "common/mcp/json_check.h"
#include "daemon/oauth/asking.h"

namespace mcphub::oauth {
namespace {

constexpr int64_t clock_allowance_ms = 60'000;
constexpr int least_rsa_bits = 2048;
constexpr size_t max_keys = 100;

template <class T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

struct Algorithm {
  std::string_view name;
  std::string_view key_type;
  std::string_view curve;
  const char* digest;
  int half = 0;  ///< The bytes of each number in an ECDSA signature.
};

constexpr std::array<Algorithm, 11> algorithms{{{"RS256", "RSA", "", "SHA256"},
                                                {"RS384", "RSA", "", "SHA384"},
                                                {"RS512", "RSA", "", "SHA512"},
                                                {"PS256", "RSA", "", "SHA256"},
                                                {"PS384", "RSA", "", "SHA384"},
                                                {"PS512", "RSA", "", "SHA512"},
                                                {"ES256", "EC", "P-256", "SHA256", 32},
                                                {"ES384", "EC", "P-384", "SHA384", 48},
                                                {"ES512", "EC", "P-521", "SHA512", 66},
                                                {"EdDSA", "OKP", "Ed25519", nullptr},
                                                {"Ed25519", "OKP", "Ed25519", nullptr}}};

const Algorithm* algorithm_named(std::string_view name) {
  const auto* found = std::ranges::find(algorithms, name, &Algorithm::name);
  return found == algorithms.end() ? nullptr : found;
}

const unsigned char* octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.begin());
}
unsigned char* room_in(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}
BIGNUM* number_of(std::string_view bytes) {
  return BN_bin2bn(octets(bytes), static_cast<int>(bytes.size()), nullptr);
}

std::shared_ptr<void> public_key_of(const json::Object& facts) {
  auto part = [&](std::string_view name) { return decode_base64url(facts.string(name)).value_or(""); };
  const std::string type = facts.string("kty");
  const std::string curve = facts.string("crv");
  const std::string point = type == "EC" ? "\x04" + part("x") + part("y") : part("x");
  const Owned<BIGNUM> modulus(number_of(part("n")), BN_free);
  const Owned<BIGNUM> exponent(number_of(part("e")), BN_free);
  const Owned<OSSL_PARAM_BLD> builder(OSSL_PARAM_BLD_new(), OSSL_PARAM_BLD_free);
  if (type == "RSA") {
    if (BN_num_bits(modulus.get()) < least_rsa_bits) return nullptr;
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_N, modulus.get());
    OSSL_PARAM_BLD_push_BN(builder.get(), OSSL_PKEY_PARAM_RSA_E, exponent.get());
  } else {
    if (type == "EC") OSSL_PARAM_BLD_push_utf8_string(builder.get(), OSSL_PKEY_PARAM_GROUP_NAME, curve.c_str(), 0);
    OSSL_PARAM_BLD_push_octet_string(builder.get(), OSSL_PKEY_PARAM_PUB_KEY, point.data(), point.size());
  }
  const Owned<OSSL_PARAM> parameters(OSSL_PARAM_BLD_to_param(builder.get()), OSSL_PARAM_free);
  const Owned<EVP_PKEY_CTX> context(
      EVP_PKEY_CTX_new_from_name(nullptr, type == "RSA" || type == "EC" ? type.c_str() : "ED25519", nullptr),
      EVP_PKEY_CTX_free);
  EVP_PKEY* key = nullptr;
  if (EVP_PKEY_fromdata_init(context.get()) != 1 ||
      EVP_PKEY_fromdata(context.get(), &key, EVP_PKEY_PUBLIC_KEY, parameters.get()) != 1)
    return nullptr;
  return std::shared_ptr<EVP_PKEY>(key, EVP_PKEY_free);
}

/// A JWT has the two numbers of an ECDSA signature side by side, and OpenSSL has them in DER.
std::string as_der(std::string_view signature, size_t half) {
  if (signature.size() != 2 * half) return {};
  const Owned<ECDSA_SIG> pair(ECDSA_SIG_new(), ECDSA_SIG_free);
  ECDSA_SIG_set0(pair.get(), number_of(signature.substr(0, half)), number_of(signature.substr(half)));
  std::string der(i2d_ECDSA_SIG(pair.get(), nullptr), '\0');
  unsigned char* out = room_in(der);
  i2d_ECDSA_SIG(pair.get(), &out);
  return der;
}

std::string from_der(std::string_view der, int half) {
  const unsigned char* in = octets(der);
  const Owned<ECDSA_SIG> pair(d2i_ECDSA_SIG(nullptr, &in, std::ssize(der)), ECDSA_SIG_free);
  std::string signature(2 * static_cast<size_t>(half), '\0');
  BN_bn2binpad(ECDSA_SIG_get0_r(pair.get()), room_in(signature), half);
  BN_bn2binpad(ECDSA_SIG_get0_s(pair.get()), room_in(signature) + half, half);
  return signature;
}

bool verifies(const Jwt& token, const Algorithm& algorithm, EVP_PKEY* key) {
  const std::string signature = algorithm.half == 0 ? token.signature : as_der(token.signature, algorithm.half);
  const Owned<EVP_MD_CTX> digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  EVP_PKEY_CTX* context = nullptr;
  if (EVP_DigestVerifyInit_ex(digest.get(), &context, algorithm.digest, nullptr, nullptr, key, nullptr) != 1)
    return false;
  if (algorithm.name.starts_with("PS")) {
    EVP_PKEY_CTX_set_rsa_padding(context, RSA_PKCS1_PSS_PADDING);
    EVP_PKEY_CTX_set_rsa_pss_saltlen(context, RSA_PSS_SALTLEN_DIGEST);
  }
  return EVP_DigestVerify(digest.get(), octets(signature), signature.size(), octets(token.signed_part),
                          token.signed_part.size()) == 1;
}

std::unexpected<Error> bad_token(std::string_view what) {
  return fail(ErrorCode::unauthenticated, fmt::format("the token {}", what));
}

}  // namespace

Result<Jwt> Jwt::parse(std::string_view text) {
  if (std::ranges::count(text, '.') != 2) return bad_token("is no JWT");
  const size_t first = text.find('.');
  const size_t last = text.rfind('.');
  const std::string header = decode_base64url(text.substr(0, first)).value_or("");
  const std::string claims = decode_base64url(text.substr(first + 1, last - first - 1)).value_or("");
  for (const std::string* part : {&header, &claims}) {
    if (json::check(*part, {.max_depth = 32, .unique_keys = true}) || !json::is_object(trim(*part)))
      return bad_token("is no JWT");
  }
  Jwt token{json::Object(trim(header)), json::Object(trim(claims)), std::string(text.substr(0, last)),
            decode_base64url(text.substr(last + 1)).value_or("")};
  if (token.signature.empty() || algorithm_named(token.header.string("alg")) == nullptr || token.header.has("crit"))
    return bad_token("is not signed in a way that the hub accepts");
  return token;
}

int64_t Jwt::time_ms(std::string_view claim) const {
  constexpr double far_future = 4e9;
  return static_cast<int64_t>(std::clamp(json::as_number(claims.get(claim)).value_or(0), 0.0, far_future) * 1000);
}

Result<> Jwt::check_claims(std::string_view issuer, const std::vector<std::string>& audiences, int64_t now_ms) const {
  if (claims.string("iss") != issuer) return bad_token("is from another issuer");
  const std::vector<std::string> named = strings_of(claims.get("aud"));
  if (std::ranges::find_first_of(named, audiences) == named.end())
    return bad_token("is for another audience than " + audiences.at(0));
  if (time_ms("exp") <= now_ms) return bad_token(claims.has("exp") ? "has expired" : "has no expiry");
  if (time_ms("nbf") > now_ms + clock_allowance_ms) return bad_token("is not valid yet");
  if (claims.string("sub").empty()) return bad_token("names no subject");
  return {};
}

KeySet::KeySet(std::string_view document) {
  for (const std::string_view entry : json::elements(json::get(document, "keys"))) {
    json::Object facts(entry);
    if (keys_.size() == max_keys || (facts.has("use") && facts.string("use") != "sig")) continue;
    if (auto key = public_key_of(facts)) keys_.push_back({std::move(facts), std::move(key)});
  }
  ERR_clear_error();
}

bool KeySet::has_signed(const Jwt& token) const {
  // TLS on this thread would take what is left for its own errors.
  const Finally clear(ERR_clear_error);
  const Algorithm& algorithm = *algorithm_named(token.header.string("alg"));
  return std::ranges::any_of(keys_, [&](const Key& key) {
    const json::Object& facts = key.facts;
    return facts.string("kty") == algorithm.key_type && facts.string("crv") == algorithm.curve &&
           (!facts.has("alg") || facts.string("alg") == algorithm.name) &&
           (!token.header.has("kid") || facts.string("kid") == token.header.string("kid")) &&
           verifies(token, algorithm, static_cast<EVP_PKEY*>(key.key.get()));
  });
}

Result<std::string> sign_jwt(const json::Object& claims, std::string_view pem) {
  const Finally clear(ERR_clear_error);
  const Owned<BIO> source(BIO_new_mem_buf(pem.begin(), static_cast<int>(pem.size())), BIO_free_all);
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(source.get(), nullptr, [](char*, int, int, void*) { return 0; }, nullptr), EVP_PKEY_free);
  const Error unusable{ErrorCode::denied, "the client's secret is no RSA or EC private key without a passphrase"};
  if (!key) return fail(unusable);
  const Algorithm* algorithm = algorithm_named(EVP_PKEY_is_a(key.get(), "RSA") == 1 ? "RS256"
                                               : EVP_PKEY_is_a(key.get(), "EC") == 1
                                                   ? fmt::format("ES{}", std::min(EVP_PKEY_get_bits(key.get()), 512))
                                                   : "");
  if (algorithm == nullptr) return fail(unusable);

  const std::string text = base64url(json::Object{{"alg", json::quote(algorithm->name)}, {"typ", R"("JWT")"}}.text()) +
                           "." + base64url(claims.text());
  const Owned<EVP_MD_CTX> digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string signature(EVP_PKEY_get_size(key.get()), '\0');
  size_t size = signature.size();
  if (EVP_DigestSignInit_ex(digest.get(), nullptr, algorithm->digest, nullptr, nullptr, key.get(), nullptr) != 1 ||
      EVP_DigestSign(digest.get(), room_in(signature), &size, octets(text), text.size()) != 1)
    return fail(unusable);
  signature.resize(size);
  return text + "." + base64url(algorithm->half == 0 ? signature : from_der(signature, algorithm->half));
}

}  // namespace mcphub::oauth
