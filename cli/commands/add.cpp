#include "cli/commands/new_server.h"

namespace mcphub::cli {
namespace {

Result<> add(const Invocation& invocation) {
  if (invocation.rest.empty())
    return fail(ErrorCode::invalid, "the server's command is missing", {}, "mcphub add NAME -- COMMAND ARGS");
  v1::AddServerRequest request;
  request.set_name(invocation.get("NAME"));
  request.mutable_command()->Add(invocation.rest.begin(), invocation.rest.end());
  if (auto read = read_server_parameters(invocation, *request.mutable_env(), *request.mutable_grants()); !read)
    return read;
  request.mutable_grants()->set_sandbox(invocation.has("--sandbox"));
  if (invocation.has("--cwd")) request.set_cwd(absolute_path(invocation.get("--cwd")));
  request.set_no_check(invocation.has("--no-check"));
  request.set_caller_cwd(absolute_path("."));
  request.set_caller_path(environment_variable("PATH"));
  note("Starting " + request.name(), true);
  return invocation.ask<v1::AddServerResponse>(
      request, [](const auto& response) { show_new_server("Added", response.server()); });
}

}  // namespace

Command add_command() {
  return {"add",
          "Adds a command of your own as a server; the command follows --",
          "mcphub add notes --env NOTES_DIR=/srv/notes -- node server.js",
          with_server_parameters({{"NAME", "The server's name", "", Parameter::required},
                                  {"--cwd", "Its working directory; by default the present one", "DIR"},
                                  {"--no-check", "Adds it even if it cannot start now"},
                                  {"--sandbox", "Asks for a sandbox (stored, not enforced)"}}),
          add,
          true};
}

}  // namespace mcphub::cli
