#include "cli/commands/review.h"

#include <fmt/format.h>
#include "cli/command.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "mcphub/v1/trust.pb.h"

namespace mcphub::cli {
namespace {

Result<> review(const Invocation& invocation) {
  const std::string server = invocation.get("SERVER");
  auto show = [&](const v1::ChangesResponse& response) {
    if (response.changes().empty()) return print(fmt::format("The definitions of {} are as they were pinned", server));
    print(changes_text(response.changes()));
    print(response.accepted()
              ? "\nAccepted"
              : fmt::format("\nTo accept these: mcphub review {} --accept --digest {}", server, response.digest()));
  };
  if (!invocation.has("--accept")) {
    v1::GetChangesRequest request;
    request.set_server(server);
    return invocation.ask<v1::ChangesResponse>(request, show);
  }
  v1::AcceptChangesRequest request;
  request.set_server(server);
  request.set_digest(invocation.get("--digest"));
  return invocation.ask<v1::ChangesResponse>(request, show);
}

}  // namespace

std::string changes_text(const google::protobuf::RepeatedPtrField<v1::Change>& changes) {
  std::vector<std::string> lines;
  for (const v1::Change& change : changes) {
    lines.push_back(fmt::format("{}{}{}: {}{}", change.kind(), change.name().empty() ? "" : " ",
                                revealing(excerpt(change.name())), change.change(),
                                change.user().empty() ? "" : ", for " + change.user()));
    for (const std::string& line : change.difference()) lines.push_back("  " + line);
  }
  return fmt::format("{}", fmt::join(lines, "\n"));
}

Command review_command() {
  return {"review",
          "Shows how a server's definitions have changed since they were pinned",
          "mcphub review files --accept",
          {{"SERVER", "The server's name", "", Parameter::required},
           {"--accept", "Pins them as they are now"},
           {"--digest", "With --accept: only if they are still those that a review showed", "DIGEST"}},
          review};
}

}  // namespace mcphub::cli
