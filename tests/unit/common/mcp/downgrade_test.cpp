#include "common/mcp/downgrade.h"
#include <gtest/gtest.h>
#include "common/mcp/json_edit.h"
#include "common/mcp/questions.h"

namespace mcphub::mcp {
namespace {

std::string output_schema_for_legacy(const std::string& schema) {
  json::Object result(R"({"tools":[{"name":"t","outputSchema":)" + schema + "}]}");
  downgrade_result(result, newest_legacy);
  return std::string(json::get(json::elements(result.get("tools"))[0], "outputSchema"));
}

TEST(Downgrade, AnOutputThatIsNoObjectGoesUnderResult) {
  EXPECT_EQ(output_schema_for_legacy(R"({"type":"array"})"),
            R"({"type":"object","properties":{"result":{"type":"array"}},"required":["result"]})");
  json::Object result(R"({"content":[],"structuredContent":[1]})");
  downgrade_result(result, newest_legacy);
  EXPECT_EQ(result.text(), R"({"content":[{"type":"text","text":"[1]"}],"structuredContent":{"result":[1]}})");
}

TEST(Downgrade, AnOutputSchemaThatWouldCostTheWholeListIsDropped) {
  for (const char* schema :
       {R"({"$ref":"#/$defs/R","$defs":{"R":{}}})", R"({"type":"object","properties":{"a":{"$ref":"#/$defs/Gone"}}})",
        R"({"type":"object","properties":{"a":{"$ref":"https://example.com/a"}}})",
        R"x({"type":"object","properties":{"a":{"pattern":"(?P<x>a)"}}})x"}) {
    EXPECT_EQ(output_schema_for_legacy(schema), "") << schema;
  }
  const std::string sound =
      R"({"type":"object","properties":{"a":{"$ref":"#/$defs/A"}},"$defs":{"A":{"pattern":"^a$"}}})";
  EXPECT_EQ(output_schema_for_legacy(sound), sound);
}

TEST(Downgrade, TitledChoicesTakeTheirOlderForm) {
  json::Object params(
      R"({"requestedSchema":{"properties":{"a":{"type":"string","oneOf":[{"const":"x","title":"X"}]},"b":{"type":"array"}}}})");
  downgrade_question("elicitation/create", params, Revision::v2025_06_18);
  EXPECT_EQ(json::get(params.get("requestedSchema"), "properties"),
            R"({"a":{"type":"string","enum":["x"],"enumNames":["X"]}})");
}

TEST(Questions, NeedWhatTheirParamsUse) {
  const std::string form = R"({"method":"elicitation/create","params":{}})";
  const std::string url = R"({"method":"elicitation/create","params":{"mode":"url"}})";
  EXPECT_FALSE(missing_capability(form, R"({"elicitation":{}})"));
  EXPECT_EQ(missing_capability(form, "{}"), R"({"elicitation":{}})");
  EXPECT_EQ(missing_capability(form, R"({"elicitation":{"url":{}}})"), R"({"elicitation":{"form":{}}})");
  EXPECT_EQ(missing_capability(url, R"({"elicitation":{}})"), R"({"elicitation":{"url":{}}})");
  EXPECT_EQ(missing_capability(R"({"method":"sampling/createMessage","params":{"tools":[]}})", R"({"sampling":{}})"),
            R"({"sampling":{"tools":{}}})");
  EXPECT_TRUE(missing_capability(R"({"method":"roots/delete"})", R"({"roots":{}})"));
}

TEST(Canonical, IgnoresSpaceAndKeyOrderAndNothingElse) {
  EXPECT_EQ(json::canonical(R"({ "b": [1, {"d":{},"c":[]}], "a": 1.0 })"), R"({"a":1e0,"b":[1e0,{"c":[],"d":{}}]})");
}

}  // namespace

}  // namespace mcphub::mcp
