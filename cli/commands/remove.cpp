#include <fmt/format.h>

#include "cli/command.h"
#include "mcphub/v1/servers.pb.h"

namespace mcphub::cli {
namespace {

Result<> remove_server(const Invocation& invocation) {
  v1::RemoveServerRequest request;
  request.set_name(invocation.get("SERVER"));
  request.set_purge(invocation.has("--purge"));
  if (request.purge()) {
    if (auto agreed = invocation.confirm(fmt::format("Delete all the data of '{}'?", request.name())); !agreed)
      return agreed;
  }
  note("Removing " + request.name(), true);
  return invocation.ask<v1::RemoveServerResponse>(request, [&](const auto& response) {
    print(fmt::format("Removed {}{}", request.name(), request.purge() ? " and its data" : ""));
    if (!response.kept_data().empty()) {
      note(fmt::format("Its data is kept in {}. To delete that: mcphub remove {} --purge", response.kept_data(),
                       request.name()));
    }
  });
}

}  // namespace

Command remove_command() {
  return {"remove",
          "Removes a server, and keeps its data",
          "mcphub remove files",
          {{"SERVER", "The server's name", "", Parameter::required}, {"--purge", "Deletes its data too"}},
          remove_server};
}

}  // namespace mcphub::cli
