#include <gtest/gtest.h>
#include "common/base/placeholders.h"
#include "daemon/config/reading.h"
#include "daemon/config/writing.h"
#include "tests/unit/support/helpers.h"

namespace mcphub::config {
namespace {

TEST(ConfigurationFile, GivesBackAnyTextThatWasWritten) {
  testing::Dice dice(8);
  auto any = [&] {
    return dice.text(6, {"a", " ", "\n", "\r", "\t", "'", "''", "\"", "\\", "$", "${secret:s}", "${$}", "${hub:home}",
                         "#", "\x7f", "\x01", "é", "\u202e", "]"});
  };
  for (int round = 0; round < 500; ++round) {
    Configuration written;
    store::v1::Server& server = written.servers["s"].value;
    server.mutable_command()->add_argv(literal(any()) + secret_placeholder("real") + literal(any()));
    server.mutable_command()->add_argv(typed(any()));
    (*server.mutable_command()->mutable_environment())[any()] = literal(any());
    const std::string description = any();
    (*server.mutable_settings())["description.a.b"] = description;

    const std::string text = write_configuration(written);
    const auto read = read_configuration(text, "f", {});
    ASSERT_TRUE(read) << read.error().text() << "\n" << text;
    const store::v1::Server& found = read->servers.at("s").value;
    server.mutable_command()->set_directory_is_optional(true);
    ASSERT_EQ(found.command().DebugString(), server.command().DebugString()) << text;
    ASSERT_EQ(found.settings().at("description.a.b"), description) << text;
  }
}

TEST(ConfigurationFile, ThatNestsWithoutEndIsRefusedWithItsLine) {
  std::string dotted = "\n\na";
  for (int part = 0; part < 100'000; ++part) dotted += ".a";
  EXPECT_TRUE(read_configuration(dotted + " = 1", "f", {}).error().message.starts_with("f:3: "));
  EXPECT_TRUE(read_configuration("\na = " + std::string(100'000, '['), "f", {}).error().message.starts_with("f:2: "));
}

}  // namespace
}  // namespace mcphub::config
