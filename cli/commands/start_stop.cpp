#include <fmt/format.h>

#include "cli/command.h"
#include "mcphub/v1/servers.pb.h"

namespace mcphub::cli {
namespace {

template <class Request, class Response>
Command state_command(const std::string& name, std::string summary) {
  auto run = [](const Invocation& invocation) {
    Request request;
    request.set_name(invocation.get("SERVER"));
    note("Waiting for " + request.name(), true);
    return invocation.ask<Response>(request, [](const Response& response) {
      print(fmt::format("{} is {}", response.server().name(), response.server().state()));
    });
  };
  return {name,
          std::move(summary),
          fmt::format("mcphub {} files", name),
          {{"SERVER", "The server's name", "", Parameter::required}},
          run};
}

}  // namespace

std::vector<Command> start_stop_commands() {
  return {
      state_command<v1::StartServerRequest, v1::StartServerResponse>("start", "Starts a server now"),
      state_command<v1::StopServerRequest, v1::StopServerResponse>("stop",
                                                                   "Stops a server, and keeps it off until start"),
      state_command<v1::RestartServerRequest, v1::RestartServerResponse>("restart", "Replaces a server's processes")};
}

}  // namespace mcphub::cli
