#pragma once

#include <memory>
#include <vector>
#include "common/base/result.h"
#include "common/mcp/json_text.h"

namespace mcphub::oauth {

/// Signed JSON Web Tokens, with public keys only.

/// One that has been taken apart. Nothing of it is to be believed before a `KeySet` has signed it.
struct Jwt {
  static Result<Jwt> parse(std::string_view text);

  /// Checks the issuer, the audience, the times, and that there is a subject.
  Result<> check_claims(std::string_view issuer, const std::vector<std::string>& audiences, int64_t now_ms) const;
  /// 0 if there is no such claim.
  int64_t time_ms(std::string_view claim) const;

  json::Object header;
  json::Object claims;
  std::string signed_part;
  std::string signature;
};

/// A JSON Web Key Set. Keys of unknown kinds are left out.
class KeySet {
 public:
  explicit KeySet(std::string_view document = {});

  bool has_signed(const Jwt& token) const;

 private:
  struct Key {
    json::Object facts;
    std::shared_ptr<void> key;
  };
  std::vector<Key> keys_;
};

/// With a private key in PEM: RS256, or the ES of its curve.
Result<std::string> sign_jwt(const json::Object& claims, std::string_view pem);

}  // namespace mcphub::oauth
