#include "daemon/admin/authorization.h"

#include <map>

namespace mcphub::admin {

Result<> authorize(std::string_view method, const identity::Caller& caller) {
  enum Role { member, admin };
  static const std::map<std::string_view, Role> least_role{
      {"mcphub.v1.GatewayService.CallTool", member},
      {"mcphub.v1.GatewayService.GetPrompt", member},
      {"mcphub.v1.GatewayService.ListPrompts", member},
      {"mcphub.v1.GatewayService.ListResources", member},
      {"mcphub.v1.GatewayService.ListTools", member},
      {"mcphub.v1.GatewayService.ReadResource", member},
      {"mcphub.v1.GatewayService.Relay", member},

      {"mcphub.v1.HubService.GetSettings", admin},
      {"mcphub.v1.HubService.GetStatus", admin},
      {"mcphub.v1.HubService.Ping", member},
      {"mcphub.v1.HubService.Shutdown", admin},
      {"mcphub.v1.HubService.UpdateSettings", admin},
      {"mcphub.v1.IdentityService.AddUser", admin},
      {"mcphub.v1.IdentityService.CreateToken", admin},
      {"mcphub.v1.IdentityService.ListTokens", admin},
      {"mcphub.v1.IdentityService.ListUsers", admin},
      {"mcphub.v1.IdentityService.RemoveUser", admin},
      {"mcphub.v1.IdentityService.RevokeToken", admin},
      {"mcphub.v1.RegistryService.AddRegistry", admin},
      {"mcphub.v1.RegistryService.GetInfo", admin},
      {"mcphub.v1.RegistryService.ListRegistries", admin},
      {"mcphub.v1.RegistryService.RemoveRegistry", admin},
      {"mcphub.v1.RegistryService.Search", admin},
      {"mcphub.v1.RegistryService.SyncRegistries", admin},
      {"mcphub.v1.SecretService.ListSecrets", admin},
      {"mcphub.v1.SecretService.RemoveSecret", admin},
      {"mcphub.v1.SecretService.SetSecret", admin},
      {"mcphub.v1.ServerService.AddServer", admin},
      {"mcphub.v1.ServerService.InstallServer", admin},
      {"mcphub.v1.ServerService.ReadLogs", admin},
      {"mcphub.v1.ServerService.RemoveServer", admin},
      {"mcphub.v1.ServerService.RestartServer", admin},
      {"mcphub.v1.ServerService.RollBackServer", admin},
      {"mcphub.v1.ServerService.StartServer", admin},
      {"mcphub.v1.ServerService.StopServer", admin},
      {"mcphub.v1.ServerService.UpdateServer", admin},
  };
  if (!caller.api)
    return fail(ErrorCode::denied, "this token reaches only MCP", {},
                "make one with mcphub token create CLIENT --scope api");
  auto entry = least_role.find(method);
  if (entry == least_role.end()) return fail(ErrorCode::denied, "nobody may call " + std::string(method));
  if (entry->second == admin && !caller.admin) return fail(ErrorCode::denied, "only an admin may do this");
  return {};
}

}  // namespace mcphub::admin
