#include <gtest/gtest.h>

#include "common/base/crypto.h"
#include "common/base/report.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "tests/unit/support/helpers.h"

namespace mcphub {
namespace {

TEST(Units, ReadsDurationsAndSizesAsPeopleTypeThem) {
  EXPECT_EQ(parse_duration("500ms").value(), 500ms);
  EXPECT_EQ(parse_duration(" 10 m").value(), 10min);
  EXPECT_EQ(parse_duration("7d").value(), 168h);
  EXPECT_EQ(parse_size("64kb").value(), 65536U);
  EXPECT_EQ(format_duration(90s), "90s");
  EXPECT_EQ(format_size(64U << 20U), "64MB");
}

TEST(Units, RefusesWhatIsAmbiguousOrOverflows) {
  for (const char* text : {"", "30", "0s", "-1s", "1.5s", "1w", "99999999999999999999d", "999999999999d"}) {
    EXPECT_FALSE(parse_duration(text)) << text;
  }
  for (const char* text : {"64", "MB", "1TB", "18446744073709551615GB"}) EXPECT_FALSE(parse_size(text)) << text;
}

TEST(Text, PrintableTextCannotSteerATerminal) {
  EXPECT_EQ(printable("a\033[2Jb\rc\xc2\x9b\xe2\x80\xae\xe2\x80\xac"), R"(a\u001b[2Jb\u000dc\u009b\u202e\u202c)");
  EXPECT_EQ(printable("tab\tand\r\nline, é, 世界"), "tab\tand\nline, é, 世界");
  EXPECT_EQ(printable("bad \x9b byte \xe4\xb8"), "bad \uFFFD byte \uFFFD\uFFFD");
}

TEST(Text, AnExcerptIsOneLineCutBetweenCharacters) {
  EXPECT_EQ(excerpt("a\nb世界", 7), "a b世...");
}

TEST(Crypto, MatchesPublishedVectors) {
  EXPECT_EQ(hex(sha256("abc")), "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(base64("fooba"), "Zm9vYmE=");
  EXPECT_EQ(decode_base64("Zm9vYg=="), "foob");
  EXPECT_EQ(decode_base64(""), "");
  for (const char* text : {"Zm9vYg", "Zm9v!g==", " Zm9v", "=", "===="}) EXPECT_FALSE(decode_base64(text)) << text;
}

TEST(Report, AnErrorCrossesAPipeWhole) {
  const Error error{ErrorCode::exists, "what", "why\nand more", ""};
  auto copy = unpack_error(pack_error(error));
  ASSERT_TRUE(copy);
  EXPECT_EQ(copy->code, ErrorCode::exists);
  EXPECT_EQ(report(*copy), "error: what\n  cause: why\n         and more\n");
  EXPECT_FALSE(unpack_error("ready"));
}

TEST(Files, RemovingATreeDoesNotFollowLinks) {
  testing::TempDirectory temp;
  ASSERT_TRUE(make_private_directory(temp.path() / "tree/locked"));
  ASSERT_TRUE(write_file(temp.path() / "tree/locked/file", "x"));
  ASSERT_TRUE(write_file(temp.path() / "kept", "precious"));
  fs::create_directory_symlink(temp.path(), temp.path() / "tree/link");
  fs::permissions(temp.path() / "tree/locked", fs::perms::none);
  EXPECT_TRUE(remove_tree(temp.path() / "tree"));
  EXPECT_FALSE(path_exists(temp.path() / "tree"));
  EXPECT_EQ(read_file(temp.path() / "kept").value(), "precious");
}

TEST(Files, AFileOfExactlyTheLimitIsRead) {
  const testing::TempDirectory temp;
  ASSERT_TRUE(write_file(temp.path() / "file", "12345"));
  EXPECT_EQ(read_file(temp.path() / "file", 5).value(), "12345");
  EXPECT_FALSE(read_file(temp.path() / "file", 4));
}

TEST(Files, AWriteThatFailsLeavesNothingBehind) {
  const testing::TempDirectory temp;
  ASSERT_TRUE(make_private_directory(temp.path() / "folder"));
  EXPECT_FALSE(write_file(temp.path() / "folder", "x"));
  EXPECT_EQ(list_directory(temp.path()), std::vector{temp.path() / "folder"});
}

TEST(Files, ATypedPathBecomesANormalOne) {
  for (const auto& [typed, normal] : {std::pair("~", "/home/me"),
                                      {"~/", "/home/me"},
                                      {"~//a/", "/home/me/a"},
                                      {"~other", "/base/~other"},
                                      {".", "/base"},
                                      {"../a/./b/", "/a/b"},
                                      {"/", "/"},
                                      {"/a/..", "/"}})
    EXPECT_EQ(typed_path(typed, "/base", "/home/me").native(), normal) << typed;
}

TEST(Loop, AWaitSaysWhyItEnded) {
  Signal signal;
  EXPECT_FALSE(testing::wait(signal.wait(Clock::now())));
  Timer timer;
  timer.set(Clock::now() + 5ms, [&] { signal.notify(); });
  EXPECT_TRUE(testing::wait(signal.wait()));
  std::stop_source stop;
  timer.set(Clock::now() + 5ms, [&] { stop.request_stop(); });
  EXPECT_FALSE(testing::wait(signal.wait(never, stop.get_token())));
}

TEST(Loop, ATimerThatIsDueCanStillBeCancelled) {
  Timer first;
  Timer second;
  bool fired = false;
  first.set(Clock::now() - 2ms, [&] { second.cancel(); });
  second.set(Clock::now() - 1ms, [&] { fired = true; });
  run_until_done(sleep_for(5ms));
  EXPECT_FALSE(fired);
}

}  // namespace
}  // namespace mcphub
