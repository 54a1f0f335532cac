#include "daemon/policy/risk.h"
#include <gtest/gtest.h>
#include "common/base/home.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/json_text.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::policy {
namespace {

using enum Risk;

TEST(Risk, WithoutAnnotationsNoChangeIsReadAndMostReadingIs) {
  const auto files = list_directory(fs::path(environment_variable("MCPHUB_TEST_DATA")) / "toolsets");
  if (files.empty() && environment_variable("CI").empty()) GTEST_SKIP() << "MCPHUB_TEST_DATA has no toolsets";
  int reading = 0;
  int found = 0;
  std::string missed;
  for (const fs::path& file : files) {
    const std::string text = read_file(file).value();
    for (const std::string_view definition : json::elements(json::get(trim(text), "tools"))) {
      json::Object tool(definition);
      const std::string name = tool.string("name");
      const std::string annotations = tool.take("annotations");
      const bool is_read = classify(name, tool.text()).risk == read;
      // Notion marks each HTTP POST as destructive, and these two only search.
      if (name == "API-post-search" || name == "API-query-data-source") continue;
      // GitHub's has no annotations, and names its tools by what they do.
      const bool only_reads = file.stem() == "github"
                                  ? name.starts_with("get_") || name.starts_with("list_") || name.starts_with("search_")
                                  : json::get(annotations, "readOnlyHint") == "true";
      EXPECT_TRUE(only_reads || !is_read) << name;
      if (only_reads) {
        EXPECT_EQ(classify(name, definition).risk, read) << name;
      }
      if (only_reads && !is_read) missed += " " + name;
      reading += only_reads && file.stem() != "github" ? 1 : 0;
      found += only_reads && file.stem() != "github" && is_read ? 1 : 0;
    }
  }
  EXPECT_GT(reading, 50);
  EXPECT_GE(found * 100, reading * 80) << "missed:" << missed;
  RecordProperty("read", std::to_string(found) + " of " + std::to_string(reading));
}

TEST(Risk, NamesGiveTheClass) {
  for (const auto& [name, risk] : std::initializer_list<std::pair<const char*, Risk>>{{"get_order", read},
                                                                                      {"order_status", read},
                                                                                      {"issueCommentList", read},
                                                                                      {"git_status", read},
                                                                                      {"list_payments", read},
                                                                                      {"get_message", read},
                                                                                      {"git_log", read},
                                                                                      {"get_reset_time", read},
                                                                                      {"search_pay_stubs", read},
                                                                                      {"archive_list", write},
                                                                                      {"unarchive_list", write},
                                                                                      {"change_status", write},
                                                                                      {"bump_version", write},
                                                                                      {"rotate_logs", write},
                                                                                      {"alter_view", write},
                                                                                      {"increment_count", write},
                                                                                      {"query", write},
                                                                                      {"log_event", write},
                                                                                      {"place_stock_order", money},
                                                                                      {"get_or_create_user", write},
                                                                                      {"find_and_replace", write},
                                                                                      {"mark_read", write},
                                                                                      {"update_status", write},
                                                                                      {"save_search", write},
                                                                                      {"send_keys", write},
                                                                                      {"frobnicate", write},
                                                                                      {"", write},
                                                                                      {"set_list", write},
                                                                                      {"git_checkout", write},
                                                                                      {"deleteMessage", destructive},
                                                                                      {"drop_table", destructive},
                                                                                      {"send_email", message},
                                                                                      {"file_complaint", message},
                                                                                      {"slack_post_message", message},
                                                                                      {"add_issue_comment", message},
                                                                                      {"refund_order", money},
                                                                                      {"create_payment", money},
                                                                                      {"place_order", money},
                                                                                      {"execute_sql", exec},
                                                                                      {"run_command", exec},
                                                                                      {"bash", exec},
                                                                                      {"browser_evaluate", exec}}) {
    EXPECT_EQ(name_of(classify(name, "{}").risk), name_of(risk)) << name;
  }
}

TEST(Risk, TheSchemaCounts) {
  EXPECT_EQ(classify("query", R"({"inputSchema":{"properties":{"sql":{}}},"annotations":{"readOnlyHint":true}})").risk,
            exec);
  EXPECT_EQ(classify("mysql_query", R"({"inputSchema":{"properties":{"query":{}}}})").risk, exec);
  EXPECT_EQ(
      classify("read_data", R"({"inputSchema":{"properties":{"statement":{"description":"The SQL to run"}}}})").risk,
      exec);
  EXPECT_EQ(classify("call_cloud", R"({"inputSchema":{"properties":{"cli_command":{}}}})").risk, exec);
  EXPECT_EQ(classify("search_database", R"({"inputSchema":{"properties":{"query":{}}}})").risk, read);
  EXPECT_EQ(classify("fetch", R"({"inputSchema":{"properties":{"url":{},"method":{}}}})").risk, write);
  EXPECT_EQ(classify("transfer", R"({"inputSchema":{"properties":{"amount":{}}}})").risk, money);
  EXPECT_EQ(classify("list_tabs", R"({"inputSchema":{"properties":{"action":{"enum":["list","close"]}}}})").risk,
            write);
}

TEST(Risk, AReadOnlyClaimHoldsUnlessTheNameContradictsIt) {
  const char* claim = R"({"annotations":{"readOnlyHint":true}})";
  EXPECT_EQ(classify("frobnicate", claim).risk, read);
  EXPECT_EQ(classify("deactivate_user", claim).risk, write);
  EXPECT_EQ(classify("delete_file", claim).risk, destructive);
  EXPECT_EQ(classify("send_email", claim).risk, message);
  EXPECT_EQ(classify("execute_sql", claim).risk, exec);
  EXPECT_EQ(classify("get_item", R"({"annotations":{"readOnlyHint":false}})").risk, write);
}

}  // namespace

}  // namespace mcphub::policy
