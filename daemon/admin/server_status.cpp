#include "daemon/admin/server_status.h"

#include <fmt/format.h>
#include "common/base/text.h"
#include "common/net/url.h"
#include "daemon/store/servers.h"

namespace mcphub::admin {

void describe_record(const store::v1::Server& record, v1::ServerStatus& status) {
  status.set_name(record.name());
  // Never the arguments or the whole URL, which may hold credentials.
  if (record.has_remote()) {
    status.set_source(net::parse_url(record.remote().url()).value_or(net::Url()).origin);
  } else {
    status.set_source(record.has_package() ? record.package().kind() + ":" + record.package().name()
                                           : record.command().argv(0));
  }
  status.set_version(record.package().version());
  v1::Grants& grants = *status.mutable_grants();
  *grants.mutable_read() = record.grants().read();
  *grants.mutable_write() = record.grants().write();
  grants.set_net(record.grants().net());
  grants.set_sandbox(record.grants().sandbox());
}

Result<> describe_server(const Hub& hub, std::string_view name, v1::ServerStatus& status) {
  const auto& servers = hub.snapshots.current()->servers;
  auto server = servers.find(name);
  auto runner = hub.supervisor.find(name);
  if (server == servers.end() || !runner) return fail(store::no_such_server(name));
  describe_record(server->second.spec->record, status);

  const gateway::Directory& directory = *server->second.directory;
  status.set_tool_count(static_cast<int>(directory.tools.all.size()));
  if (directory.revision) status.set_revision(std::string(mcp::name_of(*directory.revision)));
  auto warn = [&](const char* code, std::string_view message) {
    v1::Warning& warning = *status.add_warnings();
    warning.set_code(code);
    warning.set_message(valid_utf8(message));
  };
  for (const std::string& message : directory.warnings) warn("definition-left-out", message);

  const supervisor::ServerStatus live = runner->status();
  status.set_state(std::string(name_of(live.state)));
  status.set_pid(live.pid);
  status.set_restarts(live.restarts);
  if (live.last_error) status.set_last_error(valid_utf8(live.last_error->text()));
  if (const auto& error = live.listing_error)
    warn("listing-failed", error->text() + (error->hint.empty() ? "" : "; " + error->hint));
  if (live.unattributed) {
    warn("unattributed",
         fmt::format("its questions and log messages are held back, for it does not say which user they are for; to "
                     "relay them, run mcphub config set --server {} instances=per-user",
                     name));
  }
  for (const auto& instance : live.instances) {
    v1::InstanceStatus& entry = *status.add_instances();
    entry.set_user(instance.user);
    entry.set_state(std::string(name_of(instance.state)));
    entry.set_pid(instance.pid);
  }
  return {};
}

}  // namespace mcphub::admin
