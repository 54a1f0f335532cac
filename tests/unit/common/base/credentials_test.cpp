#include "common/base/credentials.h"

#include <gtest/gtest.h>

namespace mcphub {
namespace {

/// The text with brackets around what was found.
std::string marked(std::string_view name, std::string text) {
  const std::vector<Credential> found = find_credentials(name, text);
  for (auto one = found.rbegin(); one != found.rend(); ++one) text.insert(one->end, ">").insert(one->start, "<");
  return text;
}

TEST(Credentials, AreFoundWholeWhereverATextHasThem) {
  for (const std::string expected :
       {"Server=db;Password=<my long phrase>;Database=x", "Server=db;Password=<ab&cd>;",
        "host=db password='<abc def>' port=1", R"({"password":"<abc def>","user":"app"})",
        R"({\"token\":\"<hunter22>\"})", "{'apiKey':'<hunter22>'}", "Password = <hunter22>",
        "exec serve --api-key <hunter22> --quiet", R"(["--token", "<hunter22>", "--header"])",
        "postgres://app:<ab/hunter22>@db/x", "root:<hunter22>@tcp(db)/x", "jdbc:oracle:thin:app/<hunter22>@db:1521:x",
        "https://a.example/mcp?api_key=<hunter22>&page=2", "Authorization: Bearer <hunter22>",
        "https://a.example/s/<Zk3x9Qw7Lp2Vb8Nm4Rt6Yc1H>/mcp"}) {
    std::string text = expected;
    std::erase_if(text, [](char c) { return c == '<' || c == '>'; });
    EXPECT_EQ(marked({}, text), expected);
  }
  EXPECT_EQ(marked("--user", "app:hunter22"), "app:<hunter22>");
}

TEST(Credentials, AreKnownByTheirNamesInAnySpelling) {
  for (const char* name : {"GITHUB_TOKEN", "authKey", "encryptionKey", "dbPass", "DBPASS", "MYSQL_PW", "API_TOKENS",
                           "PGPASSWORD", "X-Api-Key", "--client-secret", "API_KEY_PROD"})
    EXPECT_EQ(marked(name, "hunter22"), "<hunter22>") << name;
}

TEST(Credentials, AreNotWhatAResultHasToShow) {
  for (const auto& [name, value] :
       std::vector<std::pair<std::string, std::string>>{{"NOTION_DATABASE_ID", "0b6f2c1e-8d4a-4f7b-9c3e-5a1d7e9f2b48"},
                                                        {"AUTH_USER", "administrator"},
                                                        {"JIRA_PROJECT_KEY", "PLATFORM"},
                                                        {"SORT_KEY", "updated"},
                                                        {"TOKEN_LIMIT", "100000"},
                                                        {"MAX_TOKENS", "100000"},
                                                        {"MODEL", "Qwen2-72B-Instruct-Q4K8b"},
                                                        {"TOKENIZER", "cl100k"},
                                                        {"KEY_FILE", "key.pem"},
                                                        {"", "https://a.example:8080/packages/@scope/name"},
                                                        {"", "@modelcontextprotocol/server-sequential-thinking"}})
    EXPECT_EQ(marked(name, value), value) << name;
}

}  // namespace
}  // namespace mcphub
