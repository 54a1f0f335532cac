#include "common/mcp/audit_chain.h"
#include <fmt/format.h>
#include <gtest/gtest.h>
#include <algorithm>
#include "mcphub/v1/audit.pb.h"

namespace mcphub::mcp {
namespace {

using Lines = std::vector<std::string>;

Lines make_export(const std::string& third = R"({"user":"c"})") {
  ChainHead head;
  return {head.extend(R"({"user":"a"})"), head.extend(R"({"user":"b"})"), head.extend(third),
          head.extend(R"({"kind":"hub","method":"audit.export"})")};
}

std::string fault_in(const Lines& lines) {
  ChainCheck check;
  for (const std::string& line : lines) check.add(line);
  check.finish(std::nullopt);
  v1::VerifyAuditResponse response;
  check.report(response);
  return response.fault();
}

TEST(AuditChain, FindsAnyChangedByte) {
  const Lines whole = make_export();
  ASSERT_EQ(fault_in(whole), "");
  for (size_t line = 0; line < whole.size(); ++line) {
    for (size_t at = 0; at < whole[line].size(); ++at) {
      Lines lines = whole;
      ++lines[line][at];
      ASSERT_NE(fault_in(lines), "") << lines[line];
    }
  }
}

TEST(AuditChain, FindsAnyRemovedLineAndAnyOtherOrder) {
  Lines lines = make_export();
  for (ptrdiff_t at = 0; at < std::ssize(lines); ++at) {
    Lines fewer = lines;
    fewer.erase(fewer.begin() + at);
    EXPECT_NE(fault_in(fewer), "") << at;
  }
  while (std::ranges::next_permutation(lines).found) EXPECT_NE(fault_in(lines), "");
}

TEST(AuditChain, FindsARecordThatWasReplacedWithItsHash) {
  Lines lines = make_export();
  lines[2] = make_export(R"({"user":"x"})")[2];
  EXPECT_EQ(fault_in(lines), "record 3 was replaced: record 4 names another hash for it");
}

TEST(AuditChain, OnlyRetentionMayRemoveTheStart) {
  Lines lines = make_export(R"({"prunedThrough":1})");
  lines.erase(lines.begin());
  EXPECT_EQ(fault_in(lines), "");
  lines.erase(lines.begin());
  EXPECT_EQ(fault_in(lines), "records 2 to 2 were removed, and not by retention");
}

}  // namespace

}  // namespace mcphub::mcp
