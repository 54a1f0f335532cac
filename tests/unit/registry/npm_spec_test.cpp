#include "registry/npm_spec.h"

#include <gtest/gtest.h>

namespace mcphub::registry {
namespace {

TEST(NpmSpec, ReadsNamesVersionsAndRanges) {
  EXPECT_EQ(parse_npm_spec("pkg").value().text(), "pkg@latest");
  EXPECT_EQ(parse_npm_spec("@scope/pkg@^1.2.0").value().name, "@scope/pkg");
  EXPECT_EQ(parse_npm_spec("pkg@1.0.0-beta.1+b2").value().version, "1.0.0-beta.1+b2");
}

TEST(NpmSpec, RefusesWhatNpmWouldFetchFromElsewhere) {
  for (const char* text : {"", "@", "@scope", "pkg@", "--global", "../pkg", "user/repo", "@scope/../x", "pkg@file:..",
                           "pkg@..", "pkg@npm:other", "pkg@user/repo", "pkg@x.tgz", "https://example.com/x", "a b"}) {
    EXPECT_FALSE(parse_npm_spec(text)) << text;
  }
}

TEST(NpmSpec, AServerIsNamedForWhatItIsAbout) {
  EXPECT_EQ(server_name_for("@modelcontextprotocol/server-sequential-thinking"), "sequential-thinking");
  EXPECT_EQ(server_name_for("@playwright/mcp"), "playwright");
  EXPECT_EQ(server_name_for("chrome-devtools-mcp"), "chrome-devtools");
  EXPECT_EQ(server_name_for("mcp-server"), "mcp-server");
}

TEST(NpmSpec, ChoosesACommandOnlyWhereTheChoiceIsClear) {
  EXPECT_EQ(choose_command(R"({"bin":"cli.js"})", "@s/pkg").value(), "pkg");
  EXPECT_EQ(choose_command(R"({"bin":{"other":"a.js","pkg":"b.js"}})", "@s/pkg").value(), "pkg");
  EXPECT_EQ(choose_command(R"({"bin":{"tool":"a.js","tool-mcp":"b.js"}})", "pkg").value(), "tool-mcp");
  EXPECT_EQ(choose_command(R"({"bin":{"../../x":"a.js"}})", "pkg").value(), "x");
  EXPECT_FALSE(choose_command(R"({"bin":{"a":"a.js","b":"b.js"}})", "pkg"));
  EXPECT_FALSE(choose_command("{}", "pkg"));
}

}  // namespace
}  // namespace mcphub::registry
