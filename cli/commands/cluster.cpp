#include <fmt/format.h>

#include "cli/command.h"
#include "cli/hub_starter.h"
#include "cli/output.h"
#include "mcphub/v1/cluster.pb.h"

namespace mcphub::cli {
namespace {

void show_cluster(const v1::GetClusterStatusResponse& status) {
  print(fmt::format("etcd at {} {}", fmt::join(status.etcd(), ", "),
                    status.etcd_error().empty()
                        ? "answers"
                        : fmt::format("last answered at {}; {}", status.last_contact(), status.etcd_error())));
  std::vector<std::vector<std::string>> rows{{"NODE", "STATE", "ID", "ADDRESS", "VERSION", "INSTANCES", "HOME OF"}};
  for (const v1::NodeStatus& node : status.nodes()) {
    rows.push_back(
        {node.name(), node.state(), node.id(), node.address(), node.version(), std::to_string(node.instances_size()),
         fmt::format("{}, {}", count_of(node.users_size(), "user"), count_of(node.servers_size(), "shared server"))});
  }
  print_table(rows);
  for (const v1::NodeStatus& node : status.nodes()) {
    for (const std::string& fault : node.faults()) warn(fmt::format("{}: {}", node.name(), fault));
  }
  if (status.unmigrated())
    warn("the cluster does not have this home's servers, users and rules; mcphub cluster migrate copies them in");
}

Result<> cluster_status(const Invocation& invocation) {
  if (invocation.client.is_known_to_be_down()) return fail(hub_not_running(invocation.client.home()));
  return invocation.ask<v1::GetClusterStatusResponse>(v1::GetClusterStatusRequest(), show_cluster);
}

Result<> migrate_to_cluster(const Invocation& invocation) {
  return invocation.ask<v1::MigrateResponse>(v1::MigrateRequest(), [](const auto& report) {
    print(fmt::format(
        "Copied {} and {} into the cluster, in {}", count_of(static_cast<int>(report.servers()), "server"),
        count_of(static_cast<int>(report.users()), "user"), count_of(static_cast<int>(report.records()), "record")));
  });
}

Result<> forget_node(const Invocation& invocation) {
  v1::ForgetNodeRequest request;
  request.set_name(invocation.get("NODE"));
  if (auto agreed = invocation.confirm(fmt::format("Give the users and shared servers of '{}' other homes, with empty "
                                                   "data, and leave its records out of mcphub audit?",
                                                   request.name()));
      !agreed)
    return agreed;
  return invocation.ask<v1::ForgetNodeResponse>(request, [&](const auto& response) {
    print(
        fmt::format("Forgot '{}', which had {}", request.name(), count_of(static_cast<int>(response.homes()), "home")));
  });
}

}  // namespace

std::vector<Command> cluster_commands() {
  return {
      {"cluster", "Shows and manages the nodes that share one etcd"},
      {"cluster status", "Shows etcd, and each node with what it holds", "mcphub cluster status", {}, cluster_status},
      {"cluster migrate",
       "Copies the state that this node had as a single hub into the cluster",
       "mcphub cluster migrate",
       {},
       migrate_to_cluster},
      {"cluster forget",
       "Gives up a node that is lost, with its servers' data",
       "mcphub cluster forget node-3",
       {{"NODE", "Its name or its id", "", Parameter::required}},
       forget_node}};
}

}  // namespace mcphub::cli
