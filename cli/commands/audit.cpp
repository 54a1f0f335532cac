#include <fmt/format.h>
#include <cerrno>
#include <fstream>
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "common/mcp/audit_chain.h"
#include "mcphub/v1/audit.pb.h"

namespace mcphub::cli {
namespace {

/// No record comes near it.
constexpr size_t longest_line = 1U << 20U;

std::vector<std::string> row_of(const v1::AuditRecord& record) {
  auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  const std::string& subject = !record.tool().empty()  ? record.tool()
                               : !record.uri().empty() ? record.uri()
                                                       : record.method();
  std::vector<std::string> row{
      record.time(),
      or_dash(record.user()),
      or_dash(record.client()),
      excerpt(subject, 80),
      or_dash(record.decision()) + (record.approver().empty() ? "" : " by " + record.approver()),
      record.outcome(),
      excerpt(record.kind() == "call" || record.result().empty() ? record.arguments() : record.result())};
  if (!record.node().empty()) row.insert(row.begin() + 1, record.node());
  return row;
}

Result<> read_audit(const Invocation& invocation) {
  v1::ReadAuditRequest request;
  request.set_since(invocation.get("--since"));
  request.set_user(invocation.get("--user"));
  request.set_tool(invocation.get("--tool"));
  request.set_follow(invocation.has("--follow"));
  const auto limit = invocation.count("--limit");
  if (!limit) return fail(limit.error());
  request.set_limit(*limit);
  std::vector<std::vector<std::string>> rows{{"TIME", "USER", "CLIENT", "WHAT", "DECISION", "OUTCOME", "DETAILS"}};
  auto done = invocation.ask<v1::AuditRecord>(request, [&](const auto& record) {
    if (record.seq() == 0)
      return warn(fmt::format("the records of the node '{}' are missing: {}", record.node(), record.result()));
    if (rows.size() == 1 && !record.node().empty() && !request.follow()) rows[0].insert(rows[0].begin() + 1, "NODE");
    if (request.follow()) return print(fmt::format("{}", fmt::join(row_of(record), "  ")));
    rows.push_back(row_of(record));
  });
  if (done && !invocation.has("--json") && !request.follow())
    rows.size() > 1 ? print_table(rows) : note("There are no such records");
  return done;
}

Result<> export_audit(const Invocation& invocation) {
  v1::ExportAuditResponse page;
  return invocation.ask_quietly(v1::ExportAuditRequest(), page, [&] {
    // The hub writes no line that `print` would change, and so break its hash.
    for (const std::string& line : page.lines()) print(line);
  });
}

Result<> verify_file(const std::string& path, v1::VerifyAuditResponse& into) {
  std::ifstream file(path == "-" ? "/dev/stdin" : path, std::ios::binary);
  if (!file) return fail_system("could not read " + path, errno);
  mcp::ChainCheck check;
  std::string buffer(longest_line, '\0');
  while (file.getline(buffer.data(), std::ssize(buffer))) {
    const std::string_view line =
        trim(without_bom({buffer.data(), static_cast<size_t>(file.gcount() - (file.eof() ? 0 : 1))}));
    if (!line.empty()) check.add(line);
  }
  if (file.bad()) return fail_system("could not read " + path, errno);
  if (!file.eof()) check.add("too long to be a record");
  check.finish(std::nullopt);
  check.report(into);
  return {};
}

Result<> verify_audit(const Invocation& invocation) {
  v1::VerifyAuditResponse response;
  auto done = invocation.has("FILE") ? verify_file(invocation.get("FILE"), response)
                                     : invocation.ask_quietly(v1::VerifyAuditRequest(), response);
  if (!done) return done;
  if (invocation.has("--json")) {
    print_json(response);
  } else if (response.intact()) {
    print(fmt::format("The chain is intact: {} records, from {} to {}\nThe hash of the last is {}", response.records(),
                      response.first(), response.last(), response.head()));
  }
  if (response.intact()) return {};
  return fail(ErrorCode::failed, "the audit chain is broken", response.fault());
}

}  // namespace

std::vector<Command> audit_commands() {
  return {{"audit",
           "Shows the record of calls and changes",
           "mcphub audit --since 24h --tool 'hr__*'",
           {{"--since", "Only those of this last while", "DURATION"},
            {"--user", "Only this user's", "USER"},
            {"--tool", "Only calls of this target", "TARGET"},
            {"--limit", "The newest so many; by default 50, or with --since all", "N"},
            {"-f,--follow", "Goes on as records come"}},
           read_audit},
          {"audit export", "Prints the whole log as JSON lines", "mcphub audit export > audit.jsonl", {}, export_audit},
          {"audit verify",
           "Checks that no record was edited, removed or moved",
           "mcphub audit verify audit.jsonl",
           {{"FILE", "An export; by default the hub's own log"}},
           verify_audit}};
}

}  // namespace mcphub::cli
