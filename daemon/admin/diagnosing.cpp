#include <fmt/format.h>
#include <algorithm>
#include "common/base/start_hints.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/process/confinement.h"
#include "daemon/admin/method.h"
#include "daemon/admin/other_nodes.h"
#include "daemon/admin/server_status.h"
#include "daemon/supervisor/sandboxing.h"
#include "mcphub/v1/hub.pb.h"

namespace mcphub::admin {
namespace {

constexpr size_t servers_at_once = 4;
constexpr uint64_t little_space = 200U << 20U;

void report_finding(Context& context, std::string subject, const char* level, std::string_view message,
                    std::string_view fix = {}) {
  v1::DiagnoseResponse finding;
  finding.set_subject(std::move(subject));
  finding.set_level(level);
  finding.set_message(valid_utf8(message));
  finding.set_fix(valid_utf8(fix));
  context.responses.write(finding);
}

void check_hub(Context& context) {
  const Hub& hub = context.hub;
  std::error_code error;
  if (const auto& fault = hub.audit.fault())
    report_finding(context, "hub", "problem", "calls and changes are refused, for " + fault->text(),
                   "make room on the disk of " + hub.home.root().string());
  if (const auto space = fs::space(hub.home.root(), error); !error && space.available < little_space)
    report_finding(context, "hub", "warning", fmt::format("its disk has {}MB left", space.available >> 20U),
                   "make room on the disk of " + hub.home.root().string());
  if (hub.no_auth)
    report_finding(
        context, "hub", "warning", "it serves MCP without tokens",
        is_system_service() ? "take --no-auth out of /etc/default/mcphub, then " + how_to_restart() : how_to_restart());
  if (const auto& fault = hub.certificates.fault())
    report_finding(context, "certificate", "warning",
                   "the last one that could be used is in force, for " + fault->text(),
                   "put a certificate and its key at tls-cert and tls-key");
  if (const auto& certificate = hub.certificates.current()) {
    const int days = certificate->days_left;
    report_finding(context, "certificate",
                   days < 0    ? "problem"
                   : days < 14 ? "warning"
                               : "ok",
                   days < 0 ? "it has expired" : fmt::format("it expires in {} days", days),
                   days < 14 ? "renew the files at tls-cert and tls-key; no restart is needed" : "");
  }
  if (fs::read_symlink("/proc/self/exe", error).native().ends_with(" (deleted)"))
    report_finding(context, "version", "problem", "the hub's program was replaced after it started", how_to_restart());
}

void check_runtimes(Context& context, const std::string& caller_path) {
  struct Runtime {
    const char* name;
    std::vector<std::string> programs;
    std::string_view kind;
    const char* fix;
  };
  const std::string path = process::search_path(caller_path);
  for (const auto& [name, programs, kind, fix] :
       std::vector<Runtime>{{"node", {"node"}, "npm", "install Node.js"},
                            {"npm", {"npm"}, "npm", "install npm, which comes with Node.js"},
                            {"uv", {"uv"}, "pypi", "install uv"},
                            {"containers", {"docker", "podman"}, "oci", "install Podman or Docker"}}) {
    auto find_in = [&](const std::string& directories) {
      Result<fs::path> found = fail({});
      for (const std::string& program : programs)
        found = found ? found : process::find_program({{program}, {{"PATH", directories}}});
      return found;
    };
    // An install goes by the caller's PATH, while servers and updates get the hub's too.
    const auto callers = find_in(caller_path.empty() ? path : caller_path);
    const bool is_used = std::ranges::any_of(context.hub.snapshots.current()->servers, [&](const auto& entry) {
      return entry.second.spec->record.package().kind() == kind;
    });
    const std::string subject = fmt::format("runtime {}", name);
    if (callers) {
      report_finding(context, subject, "ok", callers->native());
    } else if (const auto hubs = find_in(path)) {
      report_finding(context, subject, "warning",
                     fmt::format("{} is not on your PATH, so you cannot install {} packages", hubs->native(), kind),
                     fmt::format("add {} to your PATH", hubs->parent_path().native()));
    } else {
      report_finding(context, subject, is_used ? "problem" : "warning",
                     fmt::format("it is not on the PATH, so {} packages cannot be installed or updated", kind), fix);
    }
  }
}

Task<> check_sandbox(Context& context) {
  const auto tried =
      co_await process::try_sandbox(supervisor::forbidden_to({}, context.hub.home), "public", context.stop);
  if (tried) co_return report_finding(context, "sandbox", "ok", "it works");
  report_finding(context, "sandbox", "problem", tried.error().text(),
                 tried.error().hint.empty() ? "install bubblewrap and nftables" : tried.error().hint);
}

Task<> check_server(Context& context, std::string name, bool quick) {
  const std::string subject = "server " + name;
  const auto runner = context.hub.supervisor.find(name);
  if (!runner) co_return;
  std::optional<Error> fault;
  if (!quick && !runner->spec().record.stopped()) {
    // One that seems to be up may have gone since it was last asked anything.
    if (!other_home(context, runner->spec()).empty()) {
      if (auto listed = co_await runner->start_and_list(context.caller.user, context.stop); !listed)
        fault = listed.error();
    } else if (auto lease = co_await runner->acquire({context.caller.user}, context.stop); !lease) {
      fault = lease.error();
    } else {
      lease->list_again();
      if (auto listed = co_await runner->start_and_list(context.caller.user, context.stop); !listed)
        fault = listed.error();
    }
    co_await context.hub.snapshots.settled();
  }
  co_await survey_others(context, name);
  const supervisor::ServerStatus live = runner->status();
  if (!fault && !runner->spec().record.stopped() && live.state >= supervisor::State::restarting)
    fault = live.last_error;
  v1::ServerStatus status;
  if (!describe_server(context, name, status)) co_return;
  // Its warning says what to do.
  if (fault && fault->code == ErrorCode::needs_login) fault.reset();
  if (fault) {
    report_finding(context, subject, "problem", fault->text(),
                   fault->hint.empty() ? fmt::format("see why with mcphub logs {0}, then run mcphub restart {0}", name)
                                       : fault->hint);
  } else if (status.warnings().empty()) {
    report_finding(
        context, subject, "ok",
        fmt::format("{}, with {} tool{}", status.state(), status.tool_count(), status.tool_count() == 1 ? "" : "s"));
  }
  for (const v1::Warning& warning : status.warnings()) {
    if (fault && warning.code() == "listing-failed") continue;
    // A warning ends with what to do about it.
    const std::string_view text = warning.message();
    const size_t advice = text.rfind("; ");
    report_finding(
        context, subject, "warning", text.substr(0, advice),
        advice == std::string_view::npos ? "see mcphub status " + name : std::string(text.substr(advice + 2)));
  }
}

Task<> check_servers(Context& context, std::deque<std::string>& names, bool quick) {
  while (!names.empty() && !context.stop.stop_requested()) {
    std::string name = std::move(names.front());
    names.pop_front();
    co_await check_server(context, std::move(name), quick);
  }
}

Task<Result<>> diagnose(Context& context, const v1::DiagnoseRequest& request) {
  check_hub(context);
  for (const std::string& warning : node_warnings(context.hub))
    report_finding(context, "cluster", "problem", warning, "see mcphub cluster status");
  check_runtimes(context, request.caller_path());
  co_await check_sandbox(context);
  std::deque<std::string> names;
  for (const auto& [name, server] : context.hub.snapshots.current()->servers) names.push_back(name);
  std::vector<Task<>> checkers;
  while (checkers.size() < servers_at_once) checkers.push_back(check_servers(context, names, request.quick()));
  co_await run_all(std::move(checkers));
  co_return Result<>();
}

}  // namespace

void add_diagnosing(Methods& methods) {
  methods.add(diagnose);
}

}  // namespace mcphub::admin
