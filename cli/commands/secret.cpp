#include <fmt/format.h>
#include "cli/command.h"
#include "common/base/text.h"
#include "mcphub/v1/secrets.pb.h"

namespace mcphub::cli {
namespace {

Result<> set_secret(const Invocation& invocation) {
  if (invocation.has("--mine") && invocation.has("--shared"))
    return fail(ErrorCode::invalid, "--mine and --shared do not go together");
  auto value = invocation.read_hidden("Value");
  if (!value) return fail(value.error());
  v1::SetSecretRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_value(std::move(*value));
  request.set_mine(invocation.has("--mine"));
  request.set_shared(invocation.has("--shared"));
  return invocation.ask<v1::SetSecretResponse>(request, [](const auto& response) {
    const v1::Secret& secret = response.secret();
    print((secret.personal() ? "Set your own value of the secret " : "Set the secret ") + secret.name());
    warn_of(response.warnings());
    note(secret.servers().empty() ? fmt::format("Use it as '${{secret:{}}}'", secret.name())
                                  : fmt::format("It is in force for {}", fmt::join(secret.servers(), ", ")));
  });
}

Result<> list_secrets(const Invocation& invocation) {
  return invocation.ask<v1::ListSecretsResponse>(v1::ListSecretsRequest(), [](const auto& response) {
    if (response.secrets().empty()) return note("There are no secrets");
    std::vector<std::vector<std::string>> rows{{"SECRET", "UPDATED", "USED BY"}};
    for (const v1::Secret& secret : response.secrets())
      rows.push_back({secret.name() + (secret.personal() ? " (personal)" : ""),
                      secret.set() || !secret.personal() ? secret.updated() : "not set",
                      secret.servers().empty() ? "-" : fmt::format("{}", fmt::join(secret.servers(), ", "))});
    print_table(rows);
  });
}

Result<> remove_secret(const Invocation& invocation) {
  v1::RemoveSecretRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_mine(invocation.has("--mine"));
  return invocation.ask<v1::RemoveSecretResponse>(request, [&](const auto&) {
    print((request.mine() ? "Removed your own value of the secret " : "Removed the secret ") + request.name());
  });
}

Result<> make_personal(const Invocation& invocation) {
  v1::MakePersonalRequest request;
  request.set_name(invocation.get("NAME"));
  v1::ListSecretsResponse known;
  if (auto listed = invocation.ask_quietly(v1::ListSecretsRequest(), known); !listed) return listed;
  for (const v1::Secret& secret : known.secrets()) {
    if (secret.name() != request.name() || secret.personal()) continue;
    if (auto agreed = invocation.confirm(fmt::format("Delete the shared value of {}?", secret.name())); !agreed)
      return agreed;
    request.set_replace(true);
  }
  return invocation.ask<v1::MakePersonalResponse>(request, [&](const auto&) {
    print(fmt::format("The secret {} is personal", request.name()));
    note(fmt::format("Each user sets their own with mcphub secret set {} --mine", request.name()));
  });
}

}  // namespace

std::vector<Command> secret_commands() {
  const Parameter name{"NAME", "Servers get it as ${secret:NAME}", "", Parameter::required};
  return {{"secret", "Manages the credentials that servers are given"},
          {"secret set",
           "Stores a value from a prompt or standard input, and restarts the servers that use it",
           "mcphub secret set gitlab-token",
           {name,
            {"--mine", "Your own value, which no other user gets"},
            {"--shared", "One value for all, in place of each user's own"}},
           set_secret},
          {"secret personal",
           "Has each user give a secret a value of their own",
           "mcphub secret personal gitlab-token",
           {name},
           make_personal},
          {"secret list", "Lists the secrets, without their values", "mcphub secret list", {}, list_secrets},
          {"secret remove",
           "Removes a secret that no server uses",
           "mcphub secret remove gitlab-token",
           {name, {"--mine", "Only your own value, even while it is in use"}},
           remove_secret}};
}

}  // namespace mcphub::cli
