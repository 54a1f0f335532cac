#include "daemon/admin/authorization.h"

#include <map>

namespace mcphub::admin {

namespace {

enum Role { member, admin };

struct Row {
  Role least_role;
  Effect effect;
};

const Row* row_of(std::string_view method) {
  using enum Effect;
  static const std::map<std::string_view, Row> table{
      {"mcphub.v1.ActivityService.GetActivity", {member, none}},
      {"mcphub.v1.ActivityService.WatchServers", {member, none}},
      {"mcphub.v1.ApprovalService.Approve", {member, changes}},
      {"mcphub.v1.ApprovalService.ListApprovals", {member, none}},
      {"mcphub.v1.ApprovalService.Reject", {member, changes}},
      {"mcphub.v1.AuditService.ExportAudit", {admin, none}},
      {"mcphub.v1.AuditService.ReadAudit", {member, none}},
      {"mcphub.v1.AuditService.VerifyAudit", {admin, none}},
      {"mcphub.v1.BackupService.Backup", {admin, stops}},
      {"mcphub.v1.ClusterService.ForgetNode", {admin, changes}},
      {"mcphub.v1.ClusterService.GetClusterStatus", {admin, none}},
      {"mcphub.v1.ClusterService.Migrate", {admin, changes}},
      {"mcphub.v1.ConfigService.Apply", {admin, changes}},
      {"mcphub.v1.ConfigService.Export", {admin, none}},
      {"mcphub.v1.ConsoleService.CreateConsoleLink", {member, stops}},
      {"mcphub.v1.GatewayService.CallTool", {member, none}},
      {"mcphub.v1.GatewayService.GetPrompt", {member, none}},
      {"mcphub.v1.GatewayService.ListPrompts", {member, none}},
      {"mcphub.v1.GatewayService.ListResources", {member, none}},
      {"mcphub.v1.GatewayService.ListTools", {member, none}},
      {"mcphub.v1.GatewayService.ReadResource", {member, none}},
      {"mcphub.v1.GatewayService.Relay", {member, none}},
      {"mcphub.v1.HubService.Diagnose", {admin, none}},
      {"mcphub.v1.HubService.GetSettings", {admin, none}},
      {"mcphub.v1.HubService.GetStatus", {admin, none}},
      {"mcphub.v1.HubService.Ping", {member, none}},
      {"mcphub.v1.HubService.Shutdown", {admin, stops}},
      {"mcphub.v1.HubService.UpdateSettings", {admin, changes}},
      {"mcphub.v1.IdentityService.AddUser", {admin, changes}},
      {"mcphub.v1.IdentityService.CreateToken", {member, changes}},
      {"mcphub.v1.IdentityService.EditToken", {member, changes}},
      {"mcphub.v1.IdentityService.EditUser", {admin, changes}},
      {"mcphub.v1.IdentityService.ListTokens", {member, none}},
      {"mcphub.v1.IdentityService.ListUsers", {admin, none}},
      {"mcphub.v1.IdentityService.RemoveUser", {admin, changes}},
      {"mcphub.v1.IdentityService.RevokeToken", {member, changes}},
      {"mcphub.v1.OAuthService.Authorize", {member, changes}},
      {"mcphub.v1.OAuthService.ConfirmAuthorization", {member, changes}},
      {"mcphub.v1.OAuthService.ForgetAuthorization", {member, changes}},
      {"mcphub.v1.ProfileService.CreateProfile", {admin, changes}},
      {"mcphub.v1.ProfileService.EditProfile", {admin, changes}},
      {"mcphub.v1.ProfileService.ListProfiles", {member, none}},
      {"mcphub.v1.ProfileService.RemoveProfile", {admin, changes}},
      {"mcphub.v1.RegistryService.AddRegistry", {admin, changes}},
      {"mcphub.v1.RegistryService.GetInfo", {admin, none}},
      {"mcphub.v1.RegistryService.ListPublished", {admin, none}},
      {"mcphub.v1.RegistryService.ListRegistries", {admin, none}},
      {"mcphub.v1.RegistryService.Publish", {admin, changes}},
      {"mcphub.v1.RegistryService.RemoveRegistry", {admin, changes}},
      {"mcphub.v1.RegistryService.Search", {admin, none}},
      {"mcphub.v1.RegistryService.SyncRegistries", {admin, none}},
      {"mcphub.v1.RegistryService.Withdraw", {admin, changes}},
      {"mcphub.v1.RuleService.AddRule", {admin, changes}},
      {"mcphub.v1.RuleService.ClearRepeat", {member, changes}},
      {"mcphub.v1.RuleService.Explain", {member, none}},
      {"mcphub.v1.RuleService.GetAccess", {member, none}},
      {"mcphub.v1.RuleService.ListRepeats", {member, none}},
      {"mcphub.v1.RuleService.ListRules", {member, none}},
      {"mcphub.v1.RuleService.RemoveRule", {member, changes}},
      {"mcphub.v1.RuleService.Replay", {admin, none}},
      {"mcphub.v1.SecretService.ListSecrets", {member, none}},
      {"mcphub.v1.SecretService.MakePersonal", {admin, changes}},
      {"mcphub.v1.SecretService.RemoveSecret", {member, changes}},
      {"mcphub.v1.SecretService.SetSecret", {member, changes}},
      {"mcphub.v1.ServerService.AddServer", {admin, changes}},
      {"mcphub.v1.ServerService.ImportServers", {admin, changes}},
      {"mcphub.v1.ServerService.InstallServer", {admin, changes}},
      {"mcphub.v1.ServerService.ReadLogs", {admin, none}},
      {"mcphub.v1.ServerService.RemoveServer", {admin, changes}},
      {"mcphub.v1.ServerService.RestartServer", {admin, changes}},
      {"mcphub.v1.ServerService.RollBackServer", {admin, changes}},
      {"mcphub.v1.ServerService.StartServer", {admin, changes}},
      {"mcphub.v1.ServerService.StopServer", {admin, stops}},
      {"mcphub.v1.ServerService.UpdateServer", {admin, changes}},
      {"mcphub.v1.TrustService.AcceptChanges", {admin, changes}},
      {"mcphub.v1.TrustService.ChangeGrants", {admin, changes}},
      {"mcphub.v1.TrustService.GetChanges", {admin, none}},
      {"mcphub.v1.TrustService.Scan", {admin, none}},
  };
  const auto found = table.find(method);
  return found == table.end() ? nullptr : &found->second;
}

}  // namespace

Effect effect_of(std::string_view method) {
  return row_of(method) != nullptr ? row_of(method)->effect : Effect::changes;
}

Result<> authorize(std::string_view method, const identity::Caller& caller) {
  if (!caller.api)
    return fail(ErrorCode::denied, "this token reaches only MCP", {},
                "make one with mcphub token create CLIENT --scope api");
  const Row* row = row_of(method);
  if (row == nullptr) return fail(ErrorCode::denied, "nobody may call " + std::string(method));
  if (row->least_role == admin && !caller.admin) return fail(ErrorCode::denied, "only an admin may do this");
  return {};
}

}  // namespace mcphub::admin
