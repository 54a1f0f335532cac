#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <algorithm>
#include "common/base/text.h"
#include "daemon/admin/other_nodes.h"
#include "daemon/admin/server_status.h"
#include "daemon/store/servers.h"
#include "mcphub/v1/activity.pb.h"

namespace mcphub::admin {
namespace {

/// The same for equal statuses, whatever the order within their maps.
size_t digest_of(const v1::ServerStatus& status) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream output(&bytes);
    google::protobuf::io::CodedOutputStream coded(&output);
    coded.SetSerializationDeterministic(true);
    status.SerializeToCodedStream(&coded);
  }
  return std::hash<std::string>()(bytes);
}

/// The rest tells how the server is set up, and who else uses it.
v1::ServerStatus members_part(const Context& context, const v1::ServerStatus& whole) {
  v1::ServerStatus status;
  status.set_name(whole.name());
  status.set_state(whole.state());
  status.set_personal(whole.personal());
  for (const auto& [server, tool] :
       gateway::View(*context.hub.snapshots.current(), context.caller, {}, whole.name()).items(gateway::Kind::tool)) {
    if (server->directory->is_stand_in) continue;
    status.set_tool_count(status.tool_count() + 1);
    ++(*status.mutable_risks())[std::string(name_of(server->risk_of(*tool)))];
  }
  for (const v1::Warning& warning : whole.warnings()) {
    if (warning.code() == "needs-login") *status.add_warnings() = warning;
  }
  return status;
}

/// What one watcher has been told. A status has too many sources to follow each, so it is made anew and compared.
class ServerWatch {
 public:
  ServerWatch(Context& context, std::string only) : context_(context), only_(std::move(only)) {}

  Task<v1::WatchServersResponse> changes() {
    constexpr Duration turn = 5ms;
    v1::WatchServersResponse response;
    const auto snapshot = context_.hub.snapshots.current();
    std::map<std::string, Told> before = std::exchange(told_, {});
    TimePoint resumed = Clock::now();
    cost_ = {};
    for (const auto& [name, server] : snapshot->servers) {
      if (Clock::now() > resumed + turn) {
        cost_ += Clock::now() - resumed;
        co_await sleep_for(1ms);
        resumed = Clock::now();
      }
      v1::ServerStatus status;
      if ((!only_.empty() && name != only_) || !knows_server(context_, name) ||
          !describe_server(context_, name, status))
        continue;
      auto known = before.extract(name);
      Told& told = told_[name] = known ? std::move(known.mapped()) : Told();
      if (context_.caller.admin) {
        const TimePoint asked = Clock::now();
        co_await add_withdrawal(server, told, status);
        resumed += Clock::now() - asked;
      } else {
        status = members_part(context_, status);
      }
      if (const size_t digest = digest_of(status); std::exchange(told.digest, digest) != digest)
        *response.add_changed() = std::move(status);
    }
    for (const auto& [name, told] : before) response.add_removed(name);
    cost_ += Clock::now() - resumed;
    co_return response;
  }

  /// How much of the loop's time the last `changes` took.
  Duration cost() const { return std::chrono::ceil<Duration>(cost_); }

 private:
  struct Told {
    size_t digest = 0;
    std::optional<v1::Warning> withdrawal;
    store::Version record_version = store::absent;
    TimePoint ask_again;
  };

  /// This takes a query of the index, so it is not asked each time.
  Task<> add_withdrawal(const gateway::Server& server, Told& told, v1::ServerStatus& status) {
    if (std::exchange(told.record_version, server.record_version) != server.record_version ||
        Clock::now() >= told.ask_again) {
      told.withdrawal = co_await withdrawal_warning(context_.hub, server.spec->record.origin());
      told.ask_again = Clock::now() + 30s;
    }
    if (told.withdrawal) *status.add_warnings() = *told.withdrawal;
  }

  Context& context_;
  std::string only_;
  std::map<std::string, Told> told_;
  Clock::duration cost_{};
};

Task<Result<>> watch_servers(Context& context, const v1::WatchServersRequest& request) {
  if (!knows_server(context, request.server())) co_return fail(store::no_such_server(request.server()));
  ServerWatch watch(context, request.server());
  std::optional<std::string> told_error;
  ++context.hub.server_watchers;
  Finally leave([&] { --context.hub.server_watchers; });
  while (!context.stop.stop_requested()) {
    co_await survey_others(context, request.server());
    v1::WatchServersResponse response = co_await watch.changes();

    if (context.caller.admin) {
      if (const auto& fault = context.hub.audit.fault()) response.set_audit_error(valid_utf8(fault->text()));
      response.set_no_auth(context.hub.no_auth);
    }
    if (std::exchange(told_error, response.audit_error()) != response.audit_error() ||
        response.changed_size() + response.removed_size() > 0)
      context.responses.write(response);
    co_await context.responses.flushed();
    // However many servers and watchers there are, together they take at most a twentieth of the loop's time.
    co_await sleep_for(std::max<Duration>(20 * context.hub.server_watchers * watch.cost(), 500ms), context.stop);
  }
  co_return Result<>();
}

Task<Result<>> get_activity(Context& context, const v1::GetActivityRequest& request,
                            v1::GetActivityResponse& response) {
  if (!knows_server(context, request.server())) co_return fail(store::no_such_server(request.server()));
  auto done = context.hub.telemetry.activity.report(unix_millis(), request,
                                                    context.caller.admin ? "" : context.caller.user, response);
  auto& servers = *response.mutable_servers();
  servers.erase(std::remove_if(servers.begin(), servers.end(),
                               [&](const auto& server) { return !knows_server(context, server.name()); }),
                servers.end());
  co_return done;
}

}  // namespace

void add_activity_service(Methods& methods) {
  methods.add(watch_servers);
  methods.add(get_activity);
}

}  // namespace mcphub::admin
