#include "daemon/admin/orders.h"

#include "common/base/text.h"

namespace mcphub::admin {

install::Order make_order(const Context& context, const std::string& name, const std::string& caller_path) {
  const store::HubSettings& settings = context.hub.snapshots.current()->settings;
  install::Order order{.user = context.caller.user,
                       .max_bundle = settings.max_bundle,
                       .fetch = {.stop = context.stop},
                       .approved = {settings.approved_sources}};
  order.server.set_name(name);
  order.server.mutable_command()->set_search_path(caller_path);
  return order;
}

process::Environment installer_environment(const google::protobuf::Map<std::string, std::string>& given,
                                           const std::string& caller_path) {
  process::Environment environment = process::own_environment();
  for (const auto& [name, value] : given) {
    std::erase_if(environment,
                  [&](const auto& own) { return equal_ignoring_case(own.first, name) && !given.contains(own.first); });
    environment[name] = value;
  }
  environment["PATH"] = process::search_path(caller_path);
  return environment;
}

}  // namespace mcphub::admin
