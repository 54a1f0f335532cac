#include <fmt/format.h>

#include "cli/command.h"
#include "cli/commands/view_flags.h"
#include "cli/hosts/connections.h"
#include "mcphub/v1/identity.pb.h"

namespace mcphub::cli {
namespace {

Result<> create_token(const Invocation& invocation) {
  v1::CreateTokenRequest request;
  request.set_client(invocation.get("CLIENT"));
  request.set_user(invocation.get("--user"));
  request.set_scope(invocation.get("--scope"));
  request.set_expires(invocation.get("--expires"));
  const auto flags = read_view_flags(invocation);
  if (!flags) return fail(flags.error());
  request.set_profile(flags->profile.value_or(""));
  request.set_tool_budget(flags->tool_budget.value_or(0));
  return invocation.ask<v1::CreateTokenResponse>(request, [](const auto& response) {
    print(response.token());
    note("The token is shown only this once. Send it as Authorization: Bearer TOKEN.");
  });
}

Result<> list_tokens(const Invocation& invocation) {
  return invocation.ask<v1::ListTokensResponse>(v1::ListTokensRequest(), [](const auto& response) {
    if (response.tokens().empty()) return note("There are no tokens");
    std::vector<std::vector<std::string>> rows{{"CLIENT", "USER", "SCOPE", "CREATED", "EXPIRES", "PROFILE", "BUDGET"}};
    for (const v1::Token& token : response.tokens()) {
      rows.push_back({token.client(), token.user(), token.scope(), token.created(),
                      token.expires().empty() ? "never" : token.expires(),
                      token.profile().empty() ? "-" : token.profile(),
                      token.tool_budget() == 0 ? "-" : std::to_string(token.tool_budget())});
    }
    print_table(rows);
  });
}

Result<> edit_token(const Invocation& invocation) {
  const auto flags = read_view_flags(invocation);
  if (!flags) return fail(flags.error());
  if (!flags->profile && !flags->tool_budget)
    return fail(ErrorCode::invalid, "nothing to change was named", {}, "give --profile, --no-profile or --tool-budget");
  v1::EditTokenRequest request;
  request.set_client(invocation.get("CLIENT"));
  request.set_user(invocation.get("--user"));
  if (flags->profile) request.set_profile(*flags->profile);
  if (flags->tool_budget) request.set_tool_budget(*flags->tool_budget);
  auto done = invocation.ask<v1::EditTokenResponse>(
      request, [&](const auto&) { print("Changed the token of " + request.client()); });
  // Should the token be revoked, `connect` makes the next from this record.
  auto connection = done && !invocation.has("--user") && find_host(request.client())
                        ? read_connection(invocation.client, request.client(), {}).value_or(std::nullopt)
                        : std::nullopt;
  if (!connection) return done;
  connection->set_profile(flags->profile.value_or(connection->profile()));
  connection->set_tool_budget(flags->tool_budget.value_or(connection->tool_budget()));
  return save_connection(invocation.client.home(), *connection);
}

Result<> revoke_token(const Invocation& invocation) {
  v1::RevokeTokenRequest request;
  request.set_client(invocation.get("CLIENT"));
  request.set_user(invocation.get("--user"));
  return invocation.ask<v1::RevokeTokenResponse>(
      request, [&](const auto&) { print("Revoked the token of " + request.client()); });
}

}  // namespace

std::vector<Command> token_commands() {
  const Parameter client{"CLIENT", "A name for the host that uses it", "", Parameter::required};
  const Parameter user{"--user", "Whose it is; by default yours", "USER"};
  return {{"token", "Manages the tokens that hosts connect with"},
          {"token create", "Makes a token, and prints it", "mcphub token create vscode --expires 90d",
           with_view_parameters(
               {client,
                user,
                {"--scope", "mcp, the default, api for the admin API too, or metrics for /metrics alone", "SCOPE"},
                {"--expires", "How long it holds", "DURATION"}},
               false),
           create_token},
          {"token edit", "Changes what a token is shown, at once", "mcphub token edit cursor --profile review",
           with_view_parameters({client, user}, true), edit_token},
          {"token list", "Lists the tokens", "mcphub token list", {}, list_tokens},
          {"token revoke",
           "Ends a token at once, with its sessions and streams",
           "mcphub token revoke vscode",
           {client, user},
           revoke_token}};
}

}  // namespace mcphub::cli
