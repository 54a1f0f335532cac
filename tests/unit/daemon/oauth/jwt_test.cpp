#include "daemon/oauth/jwt.h"
#include <gtest/gtest.h>
#include "common/base/crypto.h"

namespace mcphub::oauth {
namespace {

Result<Jwt> token_of(std::string_view header, std::string_view claims) {
  return Jwt::parse(base64url(header) + "." + base64url(claims) + ".c2ln");
}

TEST(Jwt, ThatNoPublicKeyCouldHaveSignedIsRefusedAtOnce) {
  EXPECT_TRUE(token_of(R"({"alg":"RS256"})", "{}"));
  for (const char* header : {R"({"alg":"none"})", R"({"alg":"HS256"})", R"({"alg":"rs256"})", "{}", "[]",
                             R"({"alg":"RS256","crit":["x"]})", R"({"alg":"none","alg":"RS256"})"})
    EXPECT_FALSE(token_of(header, "{}")) << header;
  EXPECT_FALSE(token_of(R"({"alg":"RS256"})", R"({"sub":"a","s\u0075b":"b"})"));
  for (const char* text : {"", ".", "..", "a.b.c.d"}) EXPECT_FALSE(Jwt::parse(text)) << text;
}

TEST(Jwt, HoldsOnlyForItsIssuerAudienceAndTime) {
  auto holds = [](const char* key, const char* value) {
    json::Object claims(R"({"iss":"i","aud":["other","hub"],"sub":"s","exp":1001})");
    claims.set(key, value);
    return token_of(R"({"alg":"ES256"})", claims.text())->check_claims("i", {"hub"}, 1'000'000).has_value();
  };
  EXPECT_TRUE(holds("aud", R"("hub")"));
  EXPECT_TRUE(holds("nbf", "1060"));
  EXPECT_TRUE(holds("exp", "1e300"));
  for (const auto& [key, value] : {std::pair("iss", R"("i/")"),
                                   {"iss", ""},
                                   {"aud", R"("hub2")"},
                                   {"aud", ""},
                                   {"aud", "[]"},
                                   {"exp", "1000"},
                                   {"exp", ""},
                                   {"exp", R"("2000")"},
                                   {"nbf", "1061"},
                                   {"sub", ""},
                                   {"sub", "1"}})
    EXPECT_FALSE(holds(key, value)) << key << " " << value;
}

}  // namespace
}  // namespace mcphub::oauth
