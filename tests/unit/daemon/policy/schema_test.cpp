#include "daemon/policy/schema.h"
#include <fmt/format.h>
#include <gtest/gtest.h>
#include "common/base/home.h"
#include "common/base/text.h"
#include "common/mcp/json_text.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::policy {
namespace {

using Finding = Schema::Finding;

std::string message(std::string_view schema, std::string_view value) {
  return Schema(schema).check(value, 1min).message;
}

class SchemaSuite : public ::testing::TestWithParam<std::tuple<const char*, const char*, int, int>> {};

TEST_P(SchemaSuite, PassesEveryCaseThatNeedsNoOtherDocument) {
  const auto [folder, dialect, all, remote] = GetParam();
  const auto files = list_directory(fs::path(environment_variable("MCPHUB_TEST_DATA")) / "json-schema-suite" / folder);
  if (files.empty() && environment_variable("CI").empty()) GTEST_SKIP() << "MCPHUB_TEST_DATA has no json-schema-suite";
  int cases = 0;
  int left_out = 0;
  for (const fs::path& file : files) {
    const std::string text = read_file(file).value();
    for (const std::string_view group : json::elements(trim(text))) {
      const std::string_view given = json::get(group, "schema");
      json::Object declared(given);
      if (!declared.has("$schema")) declared.set("$schema", json::quote(dialect));
      const Schema schema(json::is_object(given) ? declared.text() : std::string(given));
      const bool is_remote = declared.string("$schema").contains("localhost:1234") ||
                             (!schema.is_whole() && (given.contains("localhost:1234") ||
                                                     given.contains(R"(ref": "http)"
                                                                    "://json-schema.org") ||
                                                     given.contains(R"(ref": "https://json-schema.org)")));
      for (const std::string_view test : json::elements(json::get(group, "tests"))) {
        ++cases;
        left_out += is_remote ? 1 : 0;
        if (is_remote) continue;
        EXPECT_EQ(schema.check(json::get(test, "data"), 1min).kind,
                  json::get(test, "valid") == "true" ? Finding::valid : Finding::invalid)
            << file.filename() << json::get(group, "description") << json::get(test, "description");
      }
    }
  }
  EXPECT_EQ(cases, all);
  EXPECT_EQ(left_out, remote);
}

INSTANTIATE_TEST_SUITE_P(Drafts, SchemaSuite,
                         ::testing::Values(std::tuple("draft7", "http://json-schema.org/draft-07/schema#", 927, 27),
                                           std::tuple("draft2020-12", "https://json-schema.org/draft/2020-12/schema",
                                                      1299, 53)));

TEST(Schema, NamesThePathAndWhatIsWrong) {
  const char* order =
      R"({"properties":{"items":{"items":{"properties":{"qty":{"type":"integer","minimum":1}},"required":["qty"]}},"a b":{"enum":["x","y"]}},"additionalProperties":false})";
  EXPECT_EQ(message(order, R"({"items":[{"qty":1},{"qty":0}]})"), "arguments.items[1].qty must be at least 1");
  EXPECT_EQ(message(order, R"({"items":[{"qty":"1"}]})"), "arguments.items[0].qty must be of type integer, not string");
  EXPECT_EQ(message(order, R"({"items":[{}]})"), "arguments.items[0].qty is required");
  EXPECT_EQ(message(order, R"({"a b":"z"})"), R"(arguments["a b"] must be one of ["x","y"])");
  EXPECT_EQ(message(order, R"({"item":1})"), "arguments.item is not allowed; the properties are a b, items");
}

TEST(Schema, ReadsLongNumbersExactly) {
  EXPECT_EQ(message(R"({"maximum":9007199254740992})", "9007199254740993"),
            "arguments must be at most 9007199254740992");
  EXPECT_EQ(message(R"({"type":"integer","multipleOf":0.01})", "1e400"), "");
  EXPECT_EQ(message(R"({"multipleOf":0.01})", "19.99"), "");
}

TEST(Schema, AReferenceToItselfEnds) {
  EXPECT_EQ(Schema(R"({"$ref":"#"})").check("1", 1min).kind, Finding::too_deep);
}

TEST(Schema, ARecursiveSchemaTakesArgumentsAsDeepAsAMessageMayBe) {
  const Schema any(
      R"({"$ref":"#/$defs/v","$defs":{"v":{"anyOf":[{"type":"number"},{"type":"array","items":{"$ref":"#/$defs/v"}}]}}})");
  EXPECT_EQ(any.check(std::string(254, '[') + "1" + std::string(254, ']'), 1min).kind, Finding::valid);
}

TEST(Schema, WhatWouldTakeForEverRunsOutOfTime) {
  std::string definitions = R"("d60":false)";
  for (int level = 0; level < 60; ++level)
    definitions +=
        fmt::format(R"(,"d{0}":{{"anyOf":[{{"$ref":"#/$defs/d{1}"}},{{"$ref":"#/$defs/d{1}"}}]}})", level, level + 1);
  EXPECT_EQ(Schema(R"({"$ref":"#/$defs/d0","$defs":{)" + definitions + "}}").check("1", 20ms).kind,
            Finding::out_of_time);
  EXPECT_EQ(Schema(R"({"pattern":"^(?=a)(a|aa)+$"})").check(json::quote(std::string(200, 'a') + "b"), 20ms).kind,
            Finding::out_of_time);
}

TEST(Schema, PatternsTakeLookaheadAndLongText) {
  EXPECT_EQ(message(R"({"pattern":"^(?!-)[\\u0061-z-]+$"})", R"("a-b")"), "");
  EXPECT_NE(message(R"({"pattern":"^(?!-)[a-z-]+$"})", R"("-ab")"), "");
  EXPECT_EQ(message(R"({"pattern":"^(?:[A-Za-z0-9+/]{4})*$"})", json::quote(std::string(1'000'000, 'A'))), "");
}

TEST(Schema, WhatIsNotUnderstoodRefusesNothingButTheRestHolds) {
  const char* schema =
      R"({"required":["a"],"properties":{"a":{"not":{"$ref":"https://example.com/s"}},"b":{"pattern":"("}}})";
  EXPECT_EQ(message(schema, R"({"a":1,"b":"x"})"), "");
  EXPECT_EQ(message(schema, "{}"), "arguments.a is required");
}

TEST(SchemaProperty, NoSchemaAndNoValueCrashesIt) {
  testing::Dice dice(11);
  std::function<std::string(int)> make = [&](int depth) -> std::string {
    if (depth == 0 || dice.below(4) == 0)
      return dice.pick({"true", "false", "null", "-1", "1e999", "0", "2", R"("#")", R"("#/a/%zz~")", R"("string")",
                        R"("[")", R"("")", "[]", "{}"});
    if (dice.below(4) == 0) return json::array({make(depth - 1), make(depth - 1)});
    json::Object object;
    for (size_t count = dice.below(4) + 1; count > 0; --count) {
      object.set(dice.pick({"a",
                            "type",
                            "$ref",
                            "$dynamicRef",
                            "$id",
                            "$dynamicAnchor",
                            "$defs",
                            "items",
                            "prefixItems",
                            "additionalItems",
                            "contains",
                            "properties",
                            "patternProperties",
                            "additionalProperties",
                            "propertyNames",
                            "required",
                            "dependencies",
                            "dependentRequired",
                            "allOf",
                            "anyOf",
                            "oneOf",
                            "not",
                            "if",
                            "then",
                            "enum",
                            "multipleOf",
                            "minimum",
                            "maxLength",
                            "pattern",
                            "uniqueItems",
                            "unevaluatedItems",
                            "unevaluatedProperties"}),
                 make(depth - 1));
    }
    return object.text();
  };
  std::map<Finding::Kind, int> kinds;
  for (int round = 0; round < 3000; ++round) ++kinds[Schema(make(3)).check(make(2), 50ms).kind];
  EXPECT_GT(kinds[Finding::valid], 500);
  EXPECT_GT(kinds[Finding::invalid], 100);
}

}  // namespace

}  // namespace mcphub::policy
