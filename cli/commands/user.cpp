#include <fmt/format.h>

#include "cli/command.h"
#include "common/base/text.h"
#include "mcphub/v1/identity.pb.h"

namespace mcphub::cli {
namespace {

void add_groups(const Invocation& invocation, std::string_view flag,
                google::protobuf::RepeatedPtrField<std::string>& into) {
  for (const std::string& given : invocation.all(flag)) {
    for (std::string& group : split(given, ',')) into.Add(std::move(group));
  }
}

std::string groups_of(const v1::User& user) {
  std::vector<std::string> groups(user.groups().begin(), user.groups().end());
  for (const std::string& group : user.sign_on_groups()) groups.push_back(group + " (sign-on)");
  return groups.empty() ? "-" : fmt::format("{}", fmt::join(groups, ", "));
}

Result<> add_user(const Invocation& invocation) {
  v1::AddUserRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_role(invocation.get("--role"));
  add_groups(invocation, "--group", *request.mutable_groups());
  request.set_subject(invocation.get("--subject"));
  return invocation.ask<v1::AddUserResponse>(request, [](const auto& response) {
    const v1::User& user = response.user();
    print(fmt::format("Added the {} {}{}", user.role(), user.name(),
                      user.subject().empty() ? "" : ", who signs on as " + user.subject()));
  });
}

Result<> edit_user(const Invocation& invocation) {
  v1::EditUserRequest request;
  request.set_name(invocation.get("NAME"));
  request.set_role(invocation.get("--role"));
  add_groups(invocation, "--group", *request.mutable_add_groups());
  add_groups(invocation, "--remove-group", *request.mutable_remove_groups());
  if (invocation.has("--subject")) request.set_subject(invocation.get("--subject"));
  if (!request.has_subject() && request.role().empty() && request.add_groups().empty() &&
      request.remove_groups().empty())
    return fail(ErrorCode::invalid, "nothing to change was named", {},
                "add --role, --group, --remove-group or --subject");
  return invocation.ask<v1::EditUserResponse>(request, [](const auto& response) {
    print(fmt::format("{}: role {}, groups {}", response.user().name(), response.user().role(),
                      groups_of(response.user())));
  });
}

Result<> list_users(const Invocation& invocation) {
  return invocation.ask<v1::ListUsersResponse>(v1::ListUsersRequest(), [](const auto& response) {
    std::vector<std::vector<std::string>> rows{{"USER", "ROLE", "GROUPS"}};
    for (const v1::User& user : response.users()) rows.push_back({user.name(), user.role(), groups_of(user)});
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
  const Parameter group{"--group", "A group to put them in", "GROUP", Parameter::many};
  const Parameter subject{"--subject", "Who they are to single sign-on: its sub claim", "SUBJECT"};
  return {{"user", "Manages the users, each of whom has instances and data of their own"},
          {"user add",
           "Adds a user",
           "mcphub user add alice",
           {name, {"--role", "member, the default, or admin", "ROLE"}, group, subject},
           add_user},
          {"user edit",
           "Changes a user's role or groups",
           "mcphub user edit alice --group hr",
           {name,
            {"--role", "member or admin", "ROLE"},
            group,
            subject,
            {"--remove-group", "A group to take them out of", "GROUP", Parameter::many}},
           edit_user},
          {"user list", "Lists the users", "mcphub user list", {}, list_users},
          {"user remove",
           "Removes a user, with their tokens and instances",
           "mcphub user remove alice",
           {name},
           remove_user}};
}

}  // namespace mcphub::cli
