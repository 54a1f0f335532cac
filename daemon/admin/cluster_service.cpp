#include <fmt/format.h>

#include "common/base/start_hints.h"
#include "daemon/admin/other_nodes.h"
#include "daemon/cluster/migration.h"

namespace mcphub::admin {
namespace {

Error not_in_a_cluster() {
  return {ErrorCode::failed, "this hub is not a node of a cluster", {}, "start it with " + how_to_start("--etcd URL")};
}

void describe_node(const cluster::Member& member, const Result<cluster::Survey>& survey, v1::NodeStatus& status) {
  status.set_name(member.record.name());
  status.set_id(member.record.id());
  status.set_state(!member.has_lease ? "gone" : survey ? "live" : "unreachable");
  status.set_address(member.record.address());
  status.set_version(member.record.version());
  if (!survey && member.has_lease) status.add_faults(valid_utf8(survey.error().text()));
  if (!survey) return;
  for (const std::string& fault : survey->faults) status.add_faults(valid_utf8(fault));
  for (const auto& [server, live] : survey->servers) {
    for (const auto& instance : live.instances) {
      v1::NodeStatus::Instance& entry = *status.add_instances();
      entry.set_server(server);
      entry.set_user(instance.user);
      entry.set_state(std::string(name_of(instance.state)));
      entry.set_pid(instance.pid);
    }
  }
}

Task<Result<>> get_cluster_status(Context& context, const v1::GetClusterStatusRequest& /*request*/,
                                  v1::GetClusterStatusResponse& response) {
  cluster::Node* node = context.hub.node;
  if (node == nullptr) co_return fail(not_in_a_cluster());
  cluster::Parts& parts = node->parts();
  const auto members = parts.membership.members();
  std::vector<std::string> ids;
  ids.reserve(members.size());
  for (const auto& [id, member] : members) ids.push_back(id);
  const auto surveys = co_await node->instances().survey(std::move(ids), {}, context.caller.user);
  std::map<std::string, v1::NodeStatus*> by_id;
  for (const auto& [id, member] : members) describe_node(member, surveys.at(id), *(by_id[id] = response.add_nodes()));
  for (const std::string& key : parts.homes.needed()) {
    const auto home = by_id.find(parts.homes.find(key));
    const std::string name = key.substr(key.rfind('/') + 1);
    if (home != by_id.end())
      key == cluster::Homes::key_of({}, name) ? home->second->add_users(name) : home->second->add_servers(name);
  }
  std::ranges::sort(*response.mutable_nodes(), {}, &v1::NodeStatus::name);

  const store::EtcdMirror& mirror = parts.hub.store.shared().mirror();
  response.set_node(node->name());
  for (const std::string& url : context.hub.snapshots.current()->settings.etcd) response.add_etcd(url);
  if (mirror.fault()) response.set_etcd_error(valid_utf8(mirror.fault()->text()));
  response.set_last_contact(format_time(unix_millis() - mirror.age().count()));
  response.set_unmigrated(parts.is_unmigrated);
  co_return Result<>();
}

Task<Result<>> migrate_hub(Context& context, const v1::MigrateRequest& /*request*/, v1::MigrateResponse& response) {
  if (context.hub.node == nullptr) co_return fail(not_in_a_cluster());
  co_return co_await cluster::migrate(context.hub.node->parts(), context.hub.vault, response);
}

Task<Result<>> forget_node(Context& context, const v1::ForgetNodeRequest& request, v1::ForgetNodeResponse& response) {
  if (context.hub.node == nullptr) co_return fail(not_in_a_cluster());
  cluster::Parts& parts = context.hub.node->parts();
  std::multimap<bool, std::string> named;  // By whether they have a lease.
  for (const auto& [id, member] : parts.membership.members()) {
    if (id == request.name() || member.record.name() == request.name()) named.emplace(member.has_lease, id);
  }
  if (named.empty())
    co_return fail(ErrorCode::not_found, fmt::format("there is no node named '{}'", excerpt(request.name())), {},
                   "mcphub cluster status lists them");
  if (named.count(false) > 1)
    co_return fail(ErrorCode::failed, fmt::format("several nodes that are gone are named '{}'", request.name()), {},
                   "name one by the id that mcphub cluster status shows");
  const auto homes = co_await parts.homes.forget(named.begin()->second);
  if (!homes) co_return fail(homes.error());
  response.set_homes(*homes);
  co_return Result<>();
}

}  // namespace

void add_cluster_service(Methods& methods) {
  methods.add(get_cluster_status);
  methods.add(migrate_hub);
  methods.add(forget_node);
}

}  // namespace mcphub::admin
