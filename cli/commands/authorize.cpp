#include <fmt/format.h>
#include "cli/browser.h"
#include "cli/command.h"
#include "cli/output.h"
#include "mcphub/v1/oauth.pb.h"

namespace mcphub::cli {
namespace {

void show_authorized(const std::string& server, const v1::AuthorizeResponse& response) {
  print(fmt::format("Authorized {} with {}", server, count_of(response.tool_count(), "tool")));
  warn_of(response.warnings());
}

Result<> confirm_login(const Invocation& invocation, const std::string& code) {
  v1::ConfirmAuthorizationRequest request;
  request.set_server(invocation.get("SERVER"));
  request.set_code(code);
  return invocation.ask<v1::AuthorizeResponse>(
      request, [&](const auto& response) { show_authorized(request.server(), response); });
}

Result<> authorize(const Invocation& invocation) {
  const std::string server = invocation.get("SERVER");
  if (int{invocation.has("--code")} + int{invocation.has("--forget")} + int{invocation.has("--print-url")} > 1)
    return fail(ErrorCode::invalid, "give only one of --print-url, --code and --forget");
  if (invocation.has("--code")) return confirm_login(invocation, invocation.get("--code"));
  if (invocation.has("--forget")) {
    v1::ForgetAuthorizationRequest request;
    request.set_server(server);
    return invocation.ask<v1::ForgetAuthorizationResponse>(
        request, [&](const auto&) { print("Forgot your login to " + server); });
  }

  v1::AuthorizeRequest request;
  request.set_server(server);
  request.set_wait(!invocation.has("--print-url"));
  v1::AuthorizeResponse response;
  auto done = invocation.ask_quietly(request, response, [&] {
    if (invocation.has("--json")) {
      print_json(response);
    } else if (response.authorized()) {
      show_authorized(server, response);
    } else if (!request.wait()) {
      print(response.url());
    }
    if (!request.wait() || response.url().empty()) return;
    note("Waiting for you to log in. If no browser opens, go to:\n" + response.url());
    open_in_browser(response.url());
  });
  if (!done || !response.needs_code()) return done;
  if (!invocation.is_interactive())
    return fail(ErrorCode::failed, "the login waits for its confirmation", {},
                fmt::format("run mcphub authorize {} --code CODE, with the code that the browser shows", server));
  const auto typed = invocation.prompt("The code that the browser shows: ", false);
  // The whole command may have been pasted.
  return typed ? confirm_login(invocation, typed->substr(typed->rfind(' ') + 1)) : fail(typed.error());
}

}  // namespace

Command authorize_command() {
  return {"authorize",
          "Logs you in to a remote server, in the browser",
          "mcphub authorize tracker",
          {{"SERVER", "The server's name", "", Parameter::required},
           {"--print-url", "Prints the link, and neither opens it nor waits"},
           {"--code", "Confirms a login with the code that the browser shows", "CODE"},
           {"--forget", "Deletes your login"}},
          authorize};
}

}  // namespace mcphub::cli
