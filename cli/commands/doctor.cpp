#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include <set>
#include "cli/command.h"
#include "cli/hosts/connections.h"
#include "cli/hosts/hub_access.h"
#include "cli/hosts/probe.h"
#include "cli/hosts/sources.h"
#include "cli/hub_starter.h"
#include "cli/output.h"
#include "common/base/report.h"
#include "common/base/start_hints.h"
#include "common/base/text.h"
#include "mcphub/v1/reports.pb.h"
#include "mcphub/version.h"

namespace mcphub::cli {
namespace {

class Doctor {
 public:
  explicit Doctor(const Invocation& invocation) : invocation_(invocation), home_(invocation.client.home()) {}

  Result<> run() {
    check_hub();
    std::set<std::string> connected;
    for (const Result<Connection>& connection : all_connections(home_)) {
      const auto host = connection ? find_host(connection->host()) : fail(connection.error());
      if (!host) {
        add("hosts", "problem", host.error().text(), host.error().hint);
        continue;
      }
      connected.insert(connection->host());
      if (connection->hub() != invocation_.client.hub_name()) continue;
      check_host(**host, *connection);
    }
    for (const Host& host : all_hosts()) {
      if (!connected.contains(host.name) && host.is_installed())
        add("host " + host.name, "warning", "it is installed, but not connected",
            "mcphub connect " + host.name + hub_flag());
    }
    if (invocation_.has("--json")) print_json(report_);
    const auto problems = std::ranges::count(report_.findings(), "problem", &v1::DiagnoseResponse::level);
    return problems == 0 ? Result<>()
                         : fail(ErrorCode::failed, "found " + count_of(static_cast<int>(problems), "problem"));
  }

 private:
  void add(const std::string& subject, const std::string& level, std::string_view message, std::string_view fix = {}) {
    v1::DiagnoseResponse& finding = *report_.add_findings();
    finding.set_subject(subject);
    finding.set_level(level);
    finding.set_message(valid_utf8(message));
    finding.set_fix(valid_utf8(fix));
    if (invocation_.has("--json")) return;
    print(fmt::format("{:<9}{}: {}", level, subject, hanging(message, 11)));
    if (!fix.empty()) print(fmt::format("{:<9}fix: {}", "", hanging(fix, 11)));
  }

  std::string hub_flag() const { return invocation_.client.login() ? " --hub " + invocation_.client.hub_name() : ""; }

  void check_hub() {
    if (invocation_.client.is_known_to_be_down())
      return add("hub", "problem", "it is not running, so its sandbox and its servers were not checked",
                 how_to_start());
    if (const auto& login = invocation_.client.login()) {
      v1::PingResponse hub;
      if (auto asked = invocation_.client.call(v1::PingRequest(), hub); !asked)
        return add("hub", "problem", asked.error().text(), asked.error().hint);
      reach_ = find_endpoint(invocation_).value_or(Reach());
      if (hub.role() != "admin")
        return add("hub", "ok",
                   fmt::format("logged in at {} as {}; only an admin can check its servers", login->url(), hub.user()));
    }
    v1::GetStatusResponse status;
    if (auto asked = invocation_.client.call(v1::GetStatusRequest(), status); !asked)
      return add("hub", "problem", asked.error().text(),
                 asked.error().code == ErrorCode::denied ? "unset MCPHUB_TOKEN, or give it an admin's token"
                                                         : how_to_restart());
    reach_ = find_endpoint(invocation_).value_or(Reach());
    add("hub", "ok", fmt::format("running at {} (pid {})", reach_.endpoint, status.pid()));
    v1::DiagnoseRequest request;
    request.set_quick(invocation_.has("--quick"));
    request.set_caller_path(valid_utf8(environment_variable("PATH")));
    v1::DiagnoseResponse finding;
    const auto done = invocation_.client.stream(
        request, finding, [&] { add(finding.subject(), finding.level(), finding.message(), finding.fix()); });
    if (status.version() != version) {
      add("version", "problem", fmt::format("the hub is {}, and this command is {}", status.version(), version),
          how_to_restart());
    } else if (!done) {
      add(done.error().code == ErrorCode::not_found ? "version" : "hub", "problem", done.error().text(),
          how_to_restart());
    } else if (std::ranges::count(report_.findings(), "version", &v1::DiagnoseResponse::subject) == 0) {
      add("version", "ok", fmt::format("the hub and this command are both {}", version));
    }
  }

  void check_host(const Host& host, const Connection& connection) {
    const bool is_project = !connection.project().empty();
    const std::string subject = "host " + host.name;
    const std::string which =
        host.name + hub_flag() + (is_project ? " --project " + shell_word(connection.project()) : "");
    const std::string again = fmt::format("mcphub connect {}{}", which,
                                          connection.stdio() && !is_project && !host.url_key.empty() ? " --stdio" : "");
    auto problem = [&](std::string_view what, std::string_view fix) {
      add(subject, "problem", fmt::format("{} {}", connection.file(), what), fix);
    };
    if (is_project && !path_exists(connection.project()))
      return add(subject, "warning", fmt::format("the project {} is gone", connection.project()),
                 "mcphub disconnect " + which);
    const auto file = HostFile::read(connection.file());
    if (!file)
      return add(subject, "problem", file.error().text(),
                 "mend the file; earlier versions of it are in " + (home_.root() / "hosts/backups").string());
    const std::string_view written = file->document.get({host.section, entry_name(connection.hub())});
    if (!file->bytes) return problem("is gone", again);
    if (written.empty()) return problem("no longer has the hub's entry", again);
    if (is_disabled(written)) return problem("has the hub's entry disabled", again);
    if (const std::string part = unreadable_part(host, *file->bytes); !part.empty())
      add(subject, "warning", fmt::format("{} has {}, which {} cannot read", connection.file(), part, host.name),
          "take that out of the file");
    if (const auto others = std::ranges::count_if(find_servers(*file).value_or(std::vector<Place>()),
                                                  [](const Place& place) { return !is_entry_name(place.path.back()); });
        others > 0)
      add(subject, "warning",
          fmt::format("{} has {} that the hub does not guard", connection.file(),
                      count_of(static_cast<int>(others), "other server")),
          fmt::format("mcphub import {} --replace", which));
    if (reach_.endpoint.empty()) return;

    // Only what `connect` would write is tried, for anyone may have edited a project's file.
    const HubEntry entry(connection, home_, reach_.endpoint, is_project ? "" : token_in(written));
    if (Document wanted = file->document; !entry.write(host, wanted) || wanted.text() != file->document.text())
      return problem(connection.stdio()
                         ? "has an entry that was changed, or that starts another mcphub"
                         : "has an entry that was changed, or the endpoint has moved to " + reach_.endpoint,
                     again);
    uint32_t budget = connection.tool_budget();
    std::string profile = connection.profile();
    if (!is_project) {
      const auto token = find_token(invocation_, host.name).value_or(std::nullopt);
      if (!token || token->fingerprint() != fingerprint_of(entry.token))
        return problem("has a token that was revoked", again);
      budget = token->tool_budget();
      profile = token->profile();
    }
    const auto listing = probe(entry, reach_.ca);
    if (!listing)
      return problem("does not connect: " + listing.error().text(),
                     again + (check_profile(invocation_, profile) ? "" : " --no-profile"));
    add(subject, listing->is_over(budget) ? "warning" : "ok",
        fmt::format("{} connects, with {}", connection.file(), listing->text(budget)),
        listing->is_over(budget) ? fmt::format("mcphub profile edit {} --mode auto", profile) : "");
  }

  const Invocation& invocation_;
  const Home& home_;
  Reach reach_;  ///< Empty unless the hub has answered.
  v1::DoctorReport report_;
};

}  // namespace

Command doctor_command() {
  return {"doctor",
          "Checks the hub, its servers and the hosts, and says how to mend what is wrong",
          "mcphub doctor",
          {{"--quick", "Starts no server to check it"}},
          [](const Invocation& invocation) { return Doctor(invocation).run(); }};
}

}  // namespace mcphub::cli
