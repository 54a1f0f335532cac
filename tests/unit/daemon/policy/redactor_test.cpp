#include "daemon/policy/redactor.h"
#include <fmt/format.h>
#include <gtest/gtest.h>
#include "common/base/crypto.h"
#include "common/base/key_formats.h"
#include "common/mcp/json_check.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::policy {
namespace {

std::string shown(const std::optional<std::string>& masked) {
  std::string text = masked.value_or("unchanged");
  for (size_t at = 0; (at = text.find(mask)) != std::string::npos;) text.replace(at, mask.size(), "#");
  return text;
}

/// As a JSON string, with any of its characters escaped in any way.
std::string spelled(testing::Dice& dice, std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const std::string plain = c == '/' ? R"("\/")" : json::quote({&c, 1});
    out += dice.below(5) == 0 ? fmt::format("\\u{:04X}", static_cast<int>(c)) : plain.substr(1, plain.size() - 2);
  }
  return out + '"';
}

TEST(RedactorProperty, ASecretIsMaskedHoweverItIsEscapedAndWrapped) {
  testing::Dice dice(7);
  for (int round = 0; round < 1000; ++round) {
    const std::string secret = "Z" + dice.text(6, {"\"", "\\", "/", "\n", "n", "u0041"}) + "0123456789Z";
    const std::string before = dice.text(3, {"a ", "\n", "\\", "\""});
    const std::string after = dice.text(3, {" b", "\t", "\\", "\""});
    Redactor redactor;
    redactor.add_secrets({{"name", secret}});
    const size_t wrappings = dice.below(3) + 1;
    std::string value = fmt::format("{} {} {}", before, secret, after);
    for (size_t level = 0; level < wrappings; ++level) value = json::array({spelled(dice, value)});

    std::string masked = redactor.data(value).value();
    for (size_t level = 0; level < wrappings; ++level) {
      ASSERT_FALSE(json::check(masked)) << value << "\n" << masked;
      masked = json::as_string(json::elements(masked).at(0)).value();
    }
    ASSERT_EQ(masked, fmt::format("{} {} {}", before, mask, after)) << value;
  }
}

TEST(RedactorProperty, AnyTextCanBeMaskedAndJsonStaysJson) {
  testing::Dice dice(8);
  Redactor redactor;
  redactor.add_field("a");
  for (const std::string_view kind : Redactor::kind_names) redactor.add_kind(kind);
  int changed = 0;
  for (int round = 0; round < 5000; ++round) {
    const std::string text = dice.text(
        12, {"{", "}", "[", "]", "\"", "\\", "\\u", ":", ",", "\n", " ", "\"a\":", "x@y.com", "4242424242424242", "é"});
    const auto masked = redactor.data(json::Object{{"b", json::quote(text)}}.text());
    ASSERT_FALSE(masked && json::check(*masked)) << text;
    changed += masked ? 1 : 0;
  }
  EXPECT_GT(changed, 1000);
}

TEST(Redactor, ShortSecretsAndUntouchedPartsKeepTheirBytes) {
  Redactor redactor;
  redactor.add_secrets({{"short", "elevenchars"}, {"long", "twelve-chars"}});
  EXPECT_EQ(shown(redactor.data(R"({"a":"elevenchars"})")), "unchanged");
  EXPECT_EQ(shown(redactor.data(R"({ "n":1.50, "s":"\ud83d", "t":"twelve-chars"})")),
            R"({ "n":1.50, "s":"\ud83d", "t":"#"})");
}

TEST(Redactor, FieldsAreFoundAtAnyDepthAndAmongProse) {
  Redactor redactor;
  redactor.add_field("customer.address");
  EXPECT_EQ(shown(redactor.text(R"(A 5" disk: [{"Customer": [{"address": {"city": "}"}, "id": 1}], "address": 2}])")),
            R"(A 5" disk: [{"Customer": [{"address": "#", "id": 1}], "address": 2}])");
  EXPECT_EQ(shown(redactor.text(R"({"row":"{\"customer\":{\"address\":7}}"})")),
            R"({"row":"{\"customer\":{\"address\":\"#\"}}"})");
  EXPECT_EQ(shown(redactor.text(R"(For "smith,": {"customer":{"address":"x"}})")),
            R"(For "smith,": {"customer":{"address":"#"}})");
  EXPECT_EQ(shown(redactor.text(R"(Said: "{"customer":{"address":"x"}}")")), R"(Said: "{"customer":{"address":"#"}}")");
  EXPECT_EQ(shown(redactor.text(R"([{'id': 1, 'customer': {'address': 'a, b', 'n': "o'k"}}])")),
            R"([{'id': 1, 'customer': {'address': '#', 'n': "o'k"}}])");
  EXPECT_EQ(shown(redactor.text(R"({"customer":{"address":"1 Cut Sh)")), R"({"customer":{"address":"#")");
}

TEST(Redactor, TheProtocolsOwnMembersStay) {
  Redactor redactor;
  for (const char* field : {"type", "text", "content"}) redactor.add_field(field);
  json::Object body(R"({"content":[{"type":"text","text":"{\"type\":1}"}],"structuredContent":{"type":1}})");
  redactor.message(body);
  EXPECT_EQ(shown(body.text()),
            R"({"content":[{"type":"text","text":"{\"type\":\"#\"}"}],"structuredContent":{"type":"#"}})");
}

TEST(Redactor, KindsTakeWhatTheyNameAndLeaveWhatLooksLikeIt) {
  Redactor redactor;
  for (const std::string_view kind : Redactor::kind_names) redactor.add_kind(kind);
  for (const std::string& text : {std::string("a.b+c@example.co.uk"),
                                  {"+44 20 7946 0958"},
                                  {"(202) 555-0143"},
                                  {"202-555-0143"},
                                  {"4242 4242 4242 4242"},
                                  {"378282246310005"},
                                  "ghp_" + std::string(36, 'a'),
                                  "AKIA" + std::string(16, 'A')})
    EXPECT_EQ(shown(redactor.text("is " + text + ".")), "is #.") << text;
  for (const char* text : {"2026-07-28T10:00:00+02:00", "4242 4242 4242 4241", "1766740000000", "10.20.30.40",
                           "pkg@1.2.3", "task-list-of-all-the-open-things-to-do"})
    EXPECT_EQ(shown(redactor.text(text)), "unchanged") << text;
  EXPECT_EQ(shown(redactor.text(R"({"a":"x\nb@c.de","n":4242424242424242})")), R"({"a":"x\n#","n":"#"})");
}

TEST(Redactor, TheMaskIsKnownHoweverItIsEscaped) {
  EXPECT_TRUE(holds_mask(R"({"a":["x \u005bmcphub:redacted] y"]})"));
  EXPECT_TRUE(holds_mask(R"({"a":"\"\\u005bmcphub:redacted]\""})"));
  for (const char* start : {"a", "ab", "abc"})
    EXPECT_TRUE(holds_mask(json::quote(base64(start + std::string(mask))))) << start;
  EXPECT_FALSE(holds_mask(R"({"a":"[redacted] \u0041"})"));
}

}  // namespace

}  // namespace mcphub::policy
