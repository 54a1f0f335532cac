#include <fmt/format.h>

#include <algorithm>

#include "cli/command.h"
#include "common/base/start_hints.h"
#include "mcphub/v1/hub.pb.h"

namespace mcphub::cli {
namespace {

Result<> get_config(const Invocation& invocation) {
  v1::GetSettingsRequest request;
  request.set_server(invocation.get("--server"));
  request.set_key(invocation.get("KEY"));
  return invocation.ask<v1::GetSettingsResponse>(request, [&](const auto& response) {
    if (!request.key().empty()) return print(response.settings(0).value());
    std::vector<std::vector<std::string>> rows{{"KEY", "VALUE", "MEANING"}};
    for (const v1::Setting& setting : response.settings())
      rows.push_back({setting.key(), setting.value(), setting.description()});
    print_table(rows);
  });
}

Result<> update_config(const Invocation& invocation) {
  auto values = invocation.pairs("SETTING");
  if (!values) return fail(values.error());
  v1::UpdateSettingsRequest request;
  request.set_server(invocation.get("--server"));
  request.mutable_values()->insert(values->begin(), values->end());
  for (std::string key : invocation.all("KEY")) {
    if (!key.contains('.')) std::ranges::replace(key, '-', '_');
    request.mutable_update_mask()->add_paths(key);
  }
  return invocation.ask<v1::UpdateSettingsResponse>(request, [](const auto& response) {
    for (const v1::Setting& setting : response.settings()) {
      print(fmt::format("{}={}", setting.key(), setting.value()));
      if (setting.key() == "listen") note("The address changes at the next start: " + how_to_restart());
    }
  });
}

}  // namespace

std::vector<Command> config_commands() {
  const Parameter server{"--server", "A server's settings instead of the hub's", "NAME"};
  return {{"config", "Shows and changes the settings of the hub or of a server"},
          {"config get",
           "Shows the settings",
           "mcphub config get --server files",
           {{"KEY", "Only this one's value"}, server},
           get_config},
          {"config set",
           "Changes settings, all or none",
           "mcphub config set --server files timeout=5m start=always",
           {{"SETTING", "KEY=VALUE", "", Parameter::at_least_one}, server},
           update_config},
          {"config unset",
           "Puts settings back to their defaults",
           "mcphub config unset --server files timeout",
           {{"KEY", "The settings' keys", "", Parameter::at_least_one}, server},
           update_config}};
}

}  // namespace mcphub::cli
