#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>
#include <algorithm>
#include <deque>
#include "daemon/policy/decision.h"
#include "daemon/policy/limits.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::policy {
namespace {

using Default = store::ServerSettings::Default;

Truth judge(std::string_view condition, std::string_view arguments) {
  return Condition::parse(condition).value().judge(arguments, "ann");
}

Result<Rule> compile(const std::string& text) {
  store::v1::StoredRule stored;
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(text, stored.mutable_rule()));
  return Rule::compile(stored);
}

class Deciding : public ::testing::Test {
 protected:
  void add(const std::string& text) { rules.push_back(&kept.emplace_back(compile(text).value())); }
  std::string_view effect(Default fallback = Default::ask_writes) const {
    return decide(rules, fallback, attempt).effect_name();
  }

  identity::Accounts accounts;
  Attempt attempt{accounts, "ann", "ide", "s", Attempt::tool, "a.b", "s__a_b_f7700fde", Risk::write, "", "{}"};
  std::deque<Rule> kept;
  std::vector<const Rule*> rules;
};

TEST(Condition, SaysYesNoOrUnclear) {
  using enum Truth;
  for (const auto& [condition, arguments, truth] : std::initializer_list<std::tuple<const char*, const char*, Truth>>{
           {"n == 10", R"({"n":1e1})", yes},
           {"n==10", R"({"n":"10"})", unclear},
           {"n != 10", R"({"n":11})", yes},
           {"n != 10", "{}", unclear},
           {"n == 9007199254740993", R"({"n":9007199254740992})", no},
           {"n > 100", R"({"n":100.0000000000000000001})", unclear},
           {"n <= -1", R"({"n":-2})", yes},
           {"n < 5", R"({"n":null})", unclear},
           {"who == $user", R"({"who":"\u0061nn"})", yes},
           {"who == bob", R"({"who":"bob\u0000x"})", unclear},
           {"to in a, 'b', 3", R"({"to":["a","b",3]})", yes},
           {"to in a,b", R"({"to":["a","c"]})", unclear},
           {"to in a,b", R"({"to":[]})", unclear},
           {"e.p == 1", R"({"e":[{"p":1},{"p":1}]})", yes},
           {"e.p == 1", R"({"e":[{"p":1},{}]})", unclear},
           {"a.b == 1", R"({"a.b":1})", unclear},
           {"n == 5", R"({"n":5.00000000000000000001})", unclear},
           {"s == 'a b'", R"({"s":"a b"})", yes},
           {"e.1 == 2", R"({"e":[1,2]})", yes},
           {"a.b == 1", R"({"a.b":2,"a":{"b":1}})", unclear},
           {"q matches SELECT", R"({"q":"SELECT 1"})", no},
           {"q matches .*DROP.*", R"({"q":"a\nDROP"})", yes},
           {"m matches $user@x\\.com", R"({"m":"ann@x.com"})", yes},
           {"p under /srv/docs", R"({"p":"/srv/docs"})", yes},
           {"p under /srv/docs/", R"({"p":"//srv/./docs/a/../b"})", yes},
           {"p under /srv/docs", R"({"p":"/srv/docs2"})", no},
           {"p under /srv/docs", R"({"p":"/srv/docs/../x"})", no},
           {"p under /srv/docs", R"({"p":"/srv/docs/.. "})", unclear},
           {"p under /srv/docs", R"({"p":"/srv/docs/%2e%2e"})", unclear},
           {"p under /etc", R"({"p":"/../../etc/x"})", yes},
           {"p under /etc", R"({"p":"etc/x"})", unclear},
           {"p under /", R"({"p":"/x"})", yes},
           {"p under /home/$user", R"({"p":"/home/ann/a"})", yes}}) {
    EXPECT_EQ(judge(condition, arguments), truth) << condition << " " << arguments;
  }
}

TEST(Condition, RefusesWhatItCannotRead) {
  for (const char* text :
       {"", "a", "a ==", "a = 1", "a === 1", "== 1", "a < b", "a under docs", "a matches (", "a in ,", "a..b == 1",
        "a == b && c == d", "a == b or c", "a in b c", "a under /x and b == 1"})
    EXPECT_FALSE(Condition::parse(text)) << text;
}

TEST(Rule, OneRuleHasOneIdHoweverItIsWritten) {
  EXPECT_EQ(compile("kind:'limit' target:'s' rate:'5/60s' users:'b,a'")->id(),
            compile("kind:'limit' target:'s' rate:'5/m' users:['a','b']")->id());
  EXPECT_EQ(compile("kind:'deny' target:'s__*' when:'a == $user'")->said().text(), "deny 's__*' --when 'a == $user'");
  for (const char* text :
       {"kind:'deny'", "kind:'deny' target:'My Server'", "kind:'deny' target:'s' users:''",
        "kind:'deny' target:'s' risks:'bad'", "kind:'allow' target:'s' approvers:'g'", "kind:'redact' target:'s'",
        "kind:'redact' target:'s' patterns:'a*'", "kind:'limit' target:'s' rate:'5'"})
    EXPECT_FALSE(compile(text)) << text;
}

TEST_F(Deciding, TheStrictestRuleWinsInAnyOrder) {
  EXPECT_EQ(effect(), "ask");
  for (const char* kind : {"allow", "ask", "deny"}) {
    add(std::string("target:'s' kind:'") + kind + "'");
    std::ranges::sort(rules);
    do {
      EXPECT_EQ(effect(), kind);
    } while (std::ranges::next_permutation(rules).found);
  }
}

TEST_F(Deciding, UnderDefaultDenyAnAskRuleOnlyTightens) {
  add("kind:'ask' target:'s'");
  add("kind:'consent' target:'s' users:'ann'");
  EXPECT_EQ(effect(Default::deny), "deny");
  add("kind:'allow' target:'s'");
  EXPECT_EQ(effect(Default::deny), "ask");
}

TEST_F(Deciding, AConsentLiftsOnlyTheDefaultsQuestionForItsUser) {
  add("kind:'consent' target:'s__a.b' users:'ann'");
  EXPECT_EQ(effect(), "allow");
  attempt.user = "bob";
  EXPECT_EQ(effect(), "ask");
}

TEST_F(Deciding, AShortenedNameNarrowsButNeverWidens) {
  add("kind:'allow' target:'s__a_b*'");
  EXPECT_EQ(effect(), "ask");
  add("kind:'deny' target:'s__a_b*'");
  EXPECT_EQ(effect(), "deny");
}

TEST_F(Deciding, AnArgumentThatTheToolDoesNotTakeProvesNothing) {
  add("kind:'allow' target:'s' when:'o.path under /srv'");
  attempt.arguments = R"({"o":{"path":"/srv/a"}})";
  for (const auto& [schema, expected] : {std::pair(R"({"properties":{"o":{"properties":{"path":{}}}}})", "allow"),
                                         {R"({"type":"object"})", "allow"},
                                         {R"({"properties":{"source":{}}})", "ask"},
                                         {R"({"properties":{"o":{"properties":{"to":{}}}}})", "ask"}}) {
    const std::string definition = json::Object{{"inputSchema", schema}}.text();
    attempt.definition = definition;
    EXPECT_EQ(effect(), expected) << schema;
  }
}

TEST_F(Deciding, AResourceIsDeniedUnderEverySpelling) {
  add("kind:'deny' target:'s' resources:'file:///etc/*'");
  attempt.kind = Attempt::resource;
  for (const char* uri :
       {"file:///etc/a", "file:///srv/../etc/a", "FILE://localhost//etc/a", "file:///%65tc/a", "file:/etc/a",
        "file://127.0.0.1/etc/a", "file:///a?/../etc/a", "file:///a/%252e%252e/etc/a", "file:///srv/%2e%2e/etc/a"}) {
    attempt.uri = uri;
    EXPECT_EQ(effect(Default::allow), "deny") << uri;
  }
  attempt.uri = "file:///etcetera";
  EXPECT_EQ(effect(Default::allow), "allow");
}

TEST(RuleProperty, ARuleThatCoversSomethingConcernsItsServer) {
  testing::Dice dice(3);
  const identity::Accounts accounts;
  int covered = 0;
  for (int round = 0; round < 20000; ++round) {
    const auto rule = compile("kind:'deny' target:'" + dice.text(5, {"a", "b", "_", "__", "*", "?"}) + "'");
    const std::string server = "a" + dice.text(1, {"a", "b"});
    const std::string name = dice.text(3, {"a", "b", "_"});
    if (!rule || !rule->covers({accounts, "ann", "ide", server, Attempt::tool, name})) continue;
    ASSERT_TRUE(rule->may_concern(server)) << rule->said().target() << " " << server << " " << name;
    ++covered;
  }
  EXPECT_GT(covered, 500);
}

TEST_F(Deciding, ALimitSlidesAndIsForEachUser) {
  add("kind:'limit' target:'s' rate:'2/10s'");
  Limits limits;
  const TimePoint start;
  limits.charge(rules, "ann", start);
  limits.charge(rules, "ann", start + 4s);
  EXPECT_EQ(limits.check(rules, "ann", start + 7s).value().wait, 3s);
  EXPECT_FALSE(limits.check(rules, "bob", start + 7s));
  EXPECT_FALSE(limits.check(rules, "ann", start + 10s));
  limits.charge(rules, "ann", start + 10s);
  EXPECT_EQ(limits.check(rules, "ann", start + 10s).value().wait, 4s);
}

}  // namespace

}  // namespace mcphub::policy
