#include <fmt/format.h>
#include "cli/commands/each_host.h"
#include "cli/hosts/connections.h"
#include "cli/hosts/hub_access.h"
#include "cli/hosts/hub_entry.h"
#include "cli/output.h"
#include "common/base/text.h"
#include "common/mcp/json_text.h"

namespace mcphub::cli {
namespace {

/// Revokes the host's token, unless it was made by hand for some other use. Gives whether there was one.
Result<bool> revoke_hosts_token(const Invocation& invocation, const Host& host, bool is_connected,
                                const std::string& held) {
  const auto token = find_token(invocation, host.name);
  if (!token) return fail(token.error());
  // On a team's hub, the token of that name may be another machine's.
  if (invocation.client.login() && (!is_connected || !held.empty()) &&
      (!*token || (*token)->fingerprint() != fingerprint_of(held)))
    return false;
  if (!*token ||
      !((*token)->host() || (*token)->fingerprint() == fingerprint_of(held) || (is_connected && held.empty())))
    return false;
  if (invocation.has("--dry-run")) return true;
  if (auto done = revoke_token_of(invocation, host.name); !done) return fail(done.error());
  return true;
}

Result<> disconnect_host(const Invocation& invocation, const Host& host, v1::ConnectReport::Host& report) {
  const Home& home = invocation.client.home();
  const auto known = read_connection(invocation.client, host.name, report.project());
  if (!known) return fail(known.error());
  Connection connection = known->value_or(Connection());
  connection.set_hub(invocation.client.hub_name());
  if (*known) report.set_file(valid_utf8(connection.file()));
  if (*known) report.set_transport(connection.stdio() ? "stdio" : "http");
  const auto file = HostFile::read(*known ? fs::path(connection.file()) : host.file(report.project()));
  const std::string_view entry =
      file ? file->document.get({host.section, entry_name(invocation.client.hub_name())}) : "";

  // The token goes first, and whatever the file is like.
  const auto revoked =
      report.project().empty() ? revoke_hosts_token(invocation, host, known->has_value(), token_in(entry)) : false;
  if (!revoked) return fail(revoked.error());
  const bool is_this_hubs = starts_the_bridge(entry) ? entry.contains(json::quote(home.root().native()))
                                                     : *revoked && !token_in(entry).empty();
  const auto contents = !file                    ? fail(file.error())
                        : *known || is_this_hubs ? unconnected(host, connection, *file)
                                                 : file->bytes;
  if (contents) report.set_changed(*contents != file->bytes);
  if (contents && invocation.has("--dry-run")) {
    show_difference(invocation, file->document.text(), contents->value_or(""), report);
    return {};
  }
  const auto backup = contents ? restore(home, connection, *file, *contents) : fail(contents.error());
  if (!backup && *revoked && !invocation.has("--dry-run")) note("Revoked the token of " + host.name);
  if (!backup) return fail(backup.error());
  report.set_backup(valid_utf8(backup->native()));
  if (*known) forget_connection(home, connection);
  if (!*known && !*revoked && !report.changed()) {
    note(host.name + " is not connected");
  } else if (!invocation.has("--json")) {
    print(fmt::format("Disconnected {} in {}{}", host.name, report.file(), *revoked ? ", and revoked its token" : ""));
    if (!report.backup().empty()) print("  Backup: " + report.backup());
  }
  return {};
}

Result<> disconnect_hosts(const Invocation& invocation) {
  return for_each_host(
      invocation, project_of(invocation, true),
      [&](const Host& host, const std::string& project) {
        const auto connection = read_connection(invocation.client, host.name, project);
        return !connection || connection->has_value();
      },
      [&](const Host& host, v1::ConnectReport::Host& report) { return disconnect_host(invocation, host, report); });
}

}  // namespace

Command disconnect_command() {
  return {"disconnect",
          "Takes the hub out of a host's file, and revokes its token",
          "mcphub disconnect cursor",
          {{"HOST", "As it was connected", "", Parameter::many},
           {"--all", "Every host that is connected"},
           {"--project", "That project's file", "DIR"},
           {"--dry-run", "Shows the difference, and changes nothing"}},
          disconnect_hosts};
}

}  // namespace mcphub::cli
