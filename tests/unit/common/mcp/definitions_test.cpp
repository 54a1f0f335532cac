#include <gtest/gtest.h>

#include <map>

#include <algorithm>
#include "common/base/home.h"
#include "common/base/text.h"
#include "common/mcp/lookalike.h"
#include "common/mcp/naming.h"
#include "common/mcp/schema_shape.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::mcp {
namespace {

TEST(Naming, NamesThatFitAreKeptAndTheHashNeverChanges) {
  EXPECT_EQ(public_name("files", "read_file"), "files__read_file");
  EXPECT_EQ(public_name("s", std::string(47, 'x')), "s__" + std::string(47, 'x'));
  EXPECT_EQ(public_name("s", "a.b"), "s__a_b_f7700fde");
}

TEST(NamingProperty, NamesAreLegalAndDistinct) {
  testing::Dice dice(5);
  std::map<std::string, std::pair<std::string, std::string>> owners;
  for (int round = 0; round < 5000; ++round) {
    const std::string server = "s" + dice.text(3, {"a", "-", "0", "twenty-letters-of-it"});
    const std::string tool = dice.text(5, {"a", "A", "_", "__", ".", "/", " ", "世", "twenty_letters_of_it"});
    const std::string name = public_name(server, tool);
    ASSERT_LE(name.size(), max_public_name);
    ASSERT_TRUE(std::ranges::all_of(name, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == '-'; }))
        << name;
    ASSERT_EQ(owners.try_emplace(name, server, tool).first->second, std::pair(server, tool)) << name;
  }
}

TEST(Naming, AServersNameIsSafeInAPath) {
  for (const char* name : {"", "..", "a/b", "A", "a_b", "-a", "a b"}) {
    EXPECT_FALSE(check_server_name(name)) << name;
    EXPECT_TRUE(check_server_name(to_server_name(name))) << name;
  }
  EXPECT_EQ(to_server_name(" My  Server! "), "my-server");
}

const SchemaKeys& sample_keys() {
  static const SchemaKeys keys(
      R"({"type":"object","$defs":{"node":{"properties":{"kind":{},"next":{"$ref":"#/$defs/node"}}}},
      "anyOf":[{"properties":{"id":{}}},{"properties":{"ID":{}}},{"$ref":"#"}],
      "properties":{"path":{},"a/é":{},"env":{"type":"object"},"list":{"items":{"$ref":"#/$defs/node"}}}})");
  return keys;
}

TEST(Lookalike, RefusesAKeyThatOnlySomeParsersWouldTakeForTheSchemas) {
  for (const char* arguments :
       {R"({"Path":1})", R"({"p\u0061th":1})", R"({"pa\u0000th":1})", R"({"path\u0000x":1})", R"({"Id":1})",
        R"({"li\u017ft":1})", R"({"list":[{},{"next":{"next":{"\u212aind":1}}}]})"}) {
    EXPECT_TRUE(sample_keys().judge(arguments)) << arguments;
  }
}

TEST(Lookalike, LetsThroughWhatEveryParserReadsAlike) {
  for (const char* arguments : {R"({"path":{"Path":1},"other":1})", R"({"a\/\u00e9":1})", R"({"id":1,"ID":2})",
                                R"({"env":{"PATH":"a","http_proxy":"b","HTTP_PROXY":"c"}})"}) {
    EXPECT_FALSE(sample_keys().judge(arguments)) << arguments;
  }
}

TEST(SchemaShape, NamesThePlaceOfADefect) {
  EXPECT_EQ(find_tool_defect(R"({"inputSchema":{"type":"object","properties":{"a":{"anyOf":[{"type":"text"}]}}}})"),
            "/inputSchema/properties/a/anyOf/type is not a JSON Schema type");
  for (const char* tool :
       {"{}", R"({"inputSchema":{"type":"string"}})", R"({"inputSchema":{"type":"object","required":true}})",
        R"({"inputSchema":{"type":"object"},"description":7})"}) {
    EXPECT_TRUE(find_tool_defect(tool)) << tool;
  }
  EXPECT_FALSE(find_tool_defect(R"({"inputSchema":{"type":"object","properties":{"type":{},"required":true},"x":7}})"));
}

TEST(SchemaShape, AcceptsEveryToolOfTheRealServers) {
  const auto files = list_directory(fs::path(environment_variable("MCPHUB_TEST_DATA")) / "toolsets");
  if (files.empty() && environment_variable("CI").empty()) GTEST_SKIP() << "MCPHUB_TEST_DATA has no toolsets";
  int tools = 0;
  for (const fs::path& file : files) {
    const std::string text = read_file(file).value();
    for (auto tool : json::elements(json::get(trim(text), "tools"))) {
      EXPECT_EQ(find_tool_defect(tool), std::nullopt) << file << json::get(tool, "name");
      ++tools;
    }
  }
  EXPECT_GT(tools, 100);
}

}  // namespace
}  // namespace mcphub::mcp
