#include "daemon/gateway/view.h"

namespace mcphub::gateway {

bool View::allows(const Server& server) {
  return server.spec->settings.default_decision == store::ServerSettings::Default::allow;
}

std::vector<Route> View::tools() const {
  std::vector<Route> routes;
  routes.reserve(snapshot_.tools.size());
  for (const auto& [name, server] : snapshot_.servers) {
    if (!allows(server)) continue;
    for (const Tool& tool : server.directory->tools) {
      if (snapshot_.tools.at(tool.public_name).tool == &tool) routes.push_back({&server, &tool});
    }
  }
  return routes;
}

std::string View::tools_version() const {
  size_t version = 0;
  for (const auto& [name, server] : snapshot_.servers) {
    if (allows(server) && !server.directory->tools.empty())
      version += std::hash<std::string>()(server.directory->tools_hash);
  }
  return std::to_string(version);
}

std::string View::capabilities() {
  return R"({"tools":{"listChanged":true}})";
}

mcp::Reply listing(std::string_view key, std::string items) {
  mcp::Reply reply;
  reply.body.set(key, std::move(items));
  reply.body.set("ttlMs", "0");
  reply.body.set("cacheScope", R"("private")");
  return reply;
}

}  // namespace mcphub::gateway
