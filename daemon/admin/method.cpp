#include "daemon/admin/method.h"

namespace mcphub::admin {

std::vector<std::pair<const google::protobuf::MethodDescriptor*, const Methods::Method*>> Methods::all() const {
  std::vector<std::pair<const google::protobuf::MethodDescriptor*, const Method*>> found;
  for (const auto& [request, method] : by_request_) {
    const auto* service = request->file()->service(0);
    for (int i = 0; i < service->method_count(); ++i) {
      if (service->method(i)->input_type() == request) found.emplace_back(service->method(i), &method);
    }
  }
  return found;
}

Task<Result<>> Methods::respond_after(Task<Result<>> task, Context& context,
                                      std::unique_ptr<google::protobuf::Message> response) {
  auto done = co_await std::move(task);
  if (done) context.responses.write(*response);
  co_return done;
}

Result<> Context::refresh_caller() {
  const identity::Accounts& accounts = hub.snapshots.current()->accounts;
  if (!accounts.still_admits(caller)) return fail(ErrorCode::unauthenticated, "the token has ended");
  caller.admin = accounts.users.at(caller.user).admin();
  return {};
}

const Methods& api() {
  static const Methods methods = [] {
    Methods all;
    add_hub_service(all);
    add_server_service(all);
    add_installing(all);
    add_registry_service(all);
    add_secret_service(all);
    add_gateway_service(all);
    add_relay(all);
    add_identity_service(all);
    add_tokens(all);
    add_rule_service(all);
    add_explaining(all);
    add_approval_service(all);
    add_audit_service(all);
    add_trust_service(all);
    add_scanning(all);
    add_profile_service(all);
    add_importing(all);
    add_diagnosing(all);
    add_oauth_service(all);
    add_config_service(all);
    add_publishing(all);
    add_backup_service(all);
    add_console_service(all);
    add_activity_service(all);
    add_access_grid(all);
    add_cluster_service(all);
    return all;
  }();
  return methods;
}

}  // namespace mcphub::admin
