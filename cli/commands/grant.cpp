#include "cli/command.h"
#include "cli/commands/server_text.h"
#include "cli/local_files.h"
#include "cli/output.h"
#include "mcphub/v1/hub.pb.h"
#include "mcphub/v1/trust.pb.h"

namespace mcphub::cli {
namespace {

Result<> grant(const Invocation& invocation) {
  if (invocation.has("--sandbox") && invocation.has("--no-sandbox"))
    return fail(ErrorCode::invalid, "--sandbox does not go with --no-sandbox");
  v1::ChangeGrantsRequest request;
  for (const std::string& path : invocation.all("--read")) request.add_read(absolute_path(path));
  for (const std::string& path : invocation.all("--write")) request.add_write(absolute_path(path));
  for (const std::string& path : invocation.all("--revoke")) request.add_revoke(absolute_path(path));
  request.set_net(invocation.get("--net"));
  if (invocation.has("--sandbox") || invocation.has("--no-sandbox")) request.set_sandbox(invocation.has("--sandbox"));
  if (request.ByteSizeLong() == 0) {
    v1::GetStatusRequest status;
    status.set_server(invocation.get("SERVER"));
    return invocation.ask<v1::GetStatusResponse>(status, [](const auto& response) {
      for (const v1::ServerStatus& server : response.servers()) show_confinement(server);
    });
  }
  request.set_server(invocation.get("SERVER"));
  request.set_caller_home(user_directory());
  return invocation.ask<v1::ChangeGrantsResponse>(request, [](const auto& response) {
    show_confinement(response.server());
    for (const v1::Warning& warning : response.server().warnings()) warn(warning.message());
  });
}

}  // namespace

Command grant_command() {
  constexpr auto many = Parameter::many;
  return {"grant",
          "Shows or changes what a server's sandbox lets it reach",
          "mcphub grant files --write /srv/docs --net none",
          {{"SERVER", "The server's name", "", Parameter::required},
           {"--read", "A path that it may read", "PATH", many},
           {"--write", "A path that it may write", "PATH", many},
           {"--revoke", "A path that it may no longer see", "PATH", many},
           {"--net", "In place of the present: none, public, host, or HOST[:PORT],...", "NET"},
           {"--sandbox", "Puts it into a sandbox"},
           {"--no-sandbox", "Runs it with all your rights"}},
          grant};
}

}  // namespace mcphub::cli
