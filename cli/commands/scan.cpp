#include <fmt/format.h>
#include "cli/command.h"
#include "cli/output.h"
#include "mcphub/v1/trust.pb.h"

namespace mcphub::cli {
namespace {

Result<> scan(const Invocation& invocation) {
  v1::ScanRequest request;
  request.set_server(invocation.get("SERVER"));
  return invocation.ask<v1::ScanResponse>(request, [](const auto& response) {
    for (const auto& finding : response.findings())
      print(fmt::format("{} ({}): {}\n  fix: {}\n", finding.tool().empty() ? finding.server() : finding.tool(),
                        finding.code(), finding.message(), finding.fix()));
    print(response.findings().empty() ? "Nothing was found" : count_of(response.findings_size(), "finding"));
  });
}

}  // namespace

Command scan_command() {
  return {"scan",
          "Reviews servers for what is risky, and says how to fix each",
          "mcphub scan files",
          {{"SERVER", "Only this server"}},
          scan};
}

}  // namespace mcphub::cli
