#include <fmt/format.h>
#include "cli/command.h"
#include "cli/commands/server_flags.h"
#include "cli/commands/server_text.h"
#include "cli/local_files.h"
#include "common/base/text.h"

namespace mcphub::cli {
namespace {

Result<> read_remote(const Invocation& invocation, v1::Remote& remote) {
  remote.set_url(std::string(trim(invocation.get("--url"))));
  remote.set_proxy(invocation.get("--proxy"));
  if (auto read = read_headers(invocation, *remote.mutable_headers()); !read) return read;
  auto ca = read_ca(invocation);
  if (!ca) return fail(ca.error());
  remote.set_ca(std::move(*ca));
  return {};
}

/// The flags for a command and those for a URL do not mix.
Result<> check_kind(const Invocation& invocation) {
  const bool is_remote = invocation.has("--url");
  if (is_remote == !invocation.rest.empty()) {
    return fail(ErrorCode::invalid, is_remote ? "give a command or --url, not both" : "the server's command is missing",
                {}, "mcphub add NAME -- COMMAND ARGS, or mcphub add NAME --url URL");
  }
  using Flags = std::vector<std::string_view>;
  for (std::string_view flag : is_remote ? Flags{"--env", "--cwd", "--sandbox", "--read", "--write", "--net"}
                                         : Flags{"--header", "--ca", "--proxy"}) {
    if (invocation.has(flag))
      return fail(ErrorCode::invalid, fmt::format("{} does not go with {}", flag, is_remote ? "--url" : "a command"));
  }
  return {};
}

Result<> add(const Invocation& invocation) {
  if (auto fits = check_kind(invocation); !fits) return fits;
  v1::AddServerRequest request;
  request.set_name(invocation.get("NAME"));
  request.mutable_command()->Add(invocation.rest.begin(), invocation.rest.end());
  if (auto read = read_server_parameters(invocation, *request.mutable_env(), *request.mutable_grants()); !read)
    return read;
  request.mutable_grants()->set_sandbox(invocation.has("--sandbox"));
  if (invocation.has("--cwd")) request.set_cwd(absolute_path(invocation.get("--cwd")));
  request.set_no_check(invocation.has("--no-check"));
  request.set_caller_cwd(absolute_path("."));
  request.set_caller_home(user_directory());
  request.set_caller_path(environment_variable("PATH"));
  if (invocation.has("--url")) {
    if (auto read = read_remote(invocation, *request.mutable_remote()); !read) return read;
  }
  note((request.has_remote() ? "Connecting to " : "Starting ") + request.name(), true);
  return invocation.ask<v1::AddServerResponse>(
      request, [](const auto& response) { show_new_server("Added", response.server()); });
}

}  // namespace

Command add_command() {
  return {"add",
          "Adds a remote server, or a command of your own, which follows --",
          "mcphub add notes --env NOTES_DIR=/srv/notes -- node server.js",
          with_server_parameters(
              {{"NAME", "The server's name", "", Parameter::required},
               {"--cwd", "Its working directory; by default the present one", "DIR"},
               {"--url", "The MCP endpoint of a remote server", "URL"},
               {"--header", "A header for every request to it", "'K: V'", Parameter::many},
               {"--ca", "Certificates in PEM to trust for it, beside the system's", "FILE"},
               {"--proxy", "A proxy to reach it through, or none; by default the hub's https_proxy", "URL"},
               {"--no-check", "Adds it even if it cannot start now"},
               {"--sandbox", "Runs it in a sandbox, where it sees only what it is granted"}}),
          add,
          true};
}

}  // namespace mcphub::cli
