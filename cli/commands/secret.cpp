#include <fmt/format.h>
#include "cli/command.h"
#include "common/base/text.h"
#include "mcphub/v1/secrets.pb.h"

namespace mcphub::cli {
namespace {

Result<> set_secret(const Invocation& invocation) {
  auto value = invocation.read_hidden("Value");
  if (!value) return fail(value.error());
  v1::SetSecretRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_value(std::move(*value));
  return invocation.ask<v1::SetSecretResponse>(request, [](const auto& response) {
    const v1::Secret& secret = response.secret();
    print("Set the secret " + secret.name());
    note(secret.servers().empty() ? fmt::format("Use it as '${{secret:{}}}'", secret.name())
                                  : fmt::format("It is in force for {}", fmt::join(secret.servers(), ", ")));
  });
}

Result<> list_secrets(const Invocation& invocation) {
  return invocation.ask<v1::ListSecretsResponse>(v1::ListSecretsRequest(), [](const auto& response) {
    if (response.secrets().empty()) return note("There are no secrets");
    std::vector<std::vector<std::string>> rows{{"SECRET", "UPDATED", "USED BY"}};
    for (const v1::Secret& secret : response.secrets())
      rows.push_back({secret.name(), secret.updated(),
                      secret.servers().empty() ? "-" : fmt::format("{}", fmt::join(secret.servers(), ", "))});
    print_table(rows);
  });
}

Result<> remove_secret(const Invocation& invocation) {
  v1::RemoveSecretRequest request;
  request.set_name(invocation.get("NAME"));
  return invocation.ask<v1::RemoveSecretResponse>(request,
                                                  [&](const auto&) { print("Removed the secret " + request.name()); });
}

}  // namespace

std::vector<Command> secret_commands() {
  const Parameter name{"NAME", "Servers get it as ${secret:NAME}", "", Parameter::required};
  return {{"secret", "Manages the credentials that servers are given"},
          {"secret set",
           "Stores a value from a prompt or standard input, and restarts the servers that use it",
           "mcphub secret set gitlab-token",
           {name},
           set_secret},
          {"secret list", "Lists the secrets, without their values", "mcphub secret list", {}, list_secrets},
          {"secret remove",
           "Removes a secret that no server uses",
           "mcphub secret remove gitlab-token",
           {name},
           remove_secret}};
}

}  // namespace mcphub::cli
