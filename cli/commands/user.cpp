#include <fmt/format.h>

#include "cli/command.h"
#include "mcphub/v1/identity.pb.h"

namespace mcphub::cli {
namespace {

Result<> add_user(const Invocation& invocation) {
  v1::AddUserRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_role(invocation.get("--role"));
  return invocation.ask<v1::AddUserResponse>(request, [](const auto& response) {
    print(fmt::format("Added the {} {}", response.user().role(), response.user().name()));
  });
}

Result<> list_users(const Invocation& invocation) {
  return invocation.ask<v1::ListUsersResponse>(v1::ListUsersRequest(), [](const auto& response) {
    std::vector<std::vector<std::string>> rows{{"USER", "ROLE"}};
    for (const v1::User& user : response.users()) rows.push_back({user.name(), user.role()});
    print_table(rows);
  });
}

Result<> remove_user(const Invocation& invocation) {
  v1::RemoveUserRequest request;
  request.set_name(invocation.get("NAME"));
  return invocation.ask<v1::RemoveUserResponse>(request, [&](const auto&) { print("Removed " + request.name()); });
}

}  // namespace

std::vector<Command> user_commands() {
  const Parameter name{"NAME", "The user's name", "", Parameter::required};
  return {{"user", "Manages the users, each of whom has instances and data of their own"},
          {"user add",
           "Adds a user",
           "mcphub user add alice",
           {name, {"--role", "member, the default, or admin", "ROLE"}},
           add_user},
          {"user list", "Lists the users", "mcphub user list", {}, list_users},
          {"user remove",
           "Removes a user, with their tokens and instances",
           "mcphub user remove alice",
           {name},
           remove_user}};
}

}  // namespace mcphub::cli
