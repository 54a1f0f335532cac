#include "cli/hosts/connections.h"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include "cli/hosts/hub_entry.h"
#include "cli/records.h"
#include "common/base/crypto.h"
#include "common/mcp/json_text.h"
#include "common/process/mounts.h"

namespace mcphub::cli {
namespace {

fs::path record_path(const Home& home, const std::string& hub, const std::string& host, const std::string& project) {
  return home.root() / "hosts" /
         fmt::format("{}{}{}.connection", host, project.empty() ? "" : "-" + hex(sha256(project)).substr(0, 16),
                     hub.empty() ? "" : "@" + hub);
}

Result<Connection> read_connection_file(const fs::path& path) {
  return read_record<Connection>(path, "mcphub connect");
}

/// Where another hub was connected on top of the one that is leaving, its record takes over how the file was at first.
Result<> hand_over(const Home& home, const Connection& leaving, const std::optional<std::string>& contents) {
  for (Result<Connection>& other : all_connections(home)) {
    if (!other || !contents || other->file() != leaving.file() || other->hub() == leaving.hub() ||
        sha256(other->original()) != leaving.written_hash())
      continue;
    const auto now = read_file(other->file());
    if (!now || sha256(*now) != other->written_hash()) continue;
    leaving.has_original() ? other->set_original(leaving.original()) : other->clear_original();
    other->set_written_hash(sha256(*contents));
    other->set_made_section(leaving.made_section());
    *other->mutable_made_folders() = leaving.made_folders();
    return save_connection(home, *other);
  }
  return {};
}

}  // namespace

Result<std::optional<Connection>> read_connection(const HubClient& client, const std::string& host,
                                                  const std::string& project) {
  const fs::path path = record_path(client.home(), client.hub_name(), host, project);
  if (!path_exists(path)) return std::nullopt;
  return read_connection_file(path);
}

std::vector<Result<Connection>> all_connections(const Home& home) {
  const std::vector<fs::path> paths = record_files(home.root() / "hosts", ".connection");
  std::vector<Result<Connection>> connections(paths.size());
  std::ranges::transform(paths, connections.begin(), read_connection_file);
  return connections;
}

Result<> save_connection(const Home& home, const Connection& connection) {
  return write_record(record_path(home, connection.hub(), connection.host(), connection.project()), connection);
}

void forget_connection(const Home& home, const Connection& connection) {
  unlink(record_path(home, connection.hub(), connection.host(), connection.project()).c_str());
}

Result<std::optional<std::string>> unconnected(const Host& host, const Connection& connection, const HostFile& file) {
  if (!file.bytes) return std::nullopt;
  if (sha256(*file.bytes) == connection.written_hash())
    return connection.has_original() ? std::optional(connection.original()) : std::nullopt;
  Document document = file.document;
  const KeyPath path{host.section, entry_name(connection.hub())};
  // Whatever a person has put in its place since is theirs.
  if (!leads_to_a_hub(document.get(path)) &&
      json::as_string(json::get(document.get(path), host.url_key)) != connection.endpoint())
    return file.bytes;
  auto done = document.set(path, connection.replaced_entry());
  if (done && connection.made_section() && json::members(document.get({host.section})).empty())
    done = document.set({host.section}, {});
  if (!done) return fail(done.error());
  return document.text();
}

Result<> note_edit(const Home& home, const fs::path& path) {
  for (Result<Connection>& connection : all_connections(home)) {
    if (!connection || process::real_path(connection->file()) != process::real_path(path)) continue;
    const auto host = find_host(connection->host());
    const auto file = host ? HostFile::read(path) : fail(host.error());
    const auto original = file ? unconnected(**host, *connection, *file) : fail(file.error());
    if (!original) return fail(original.error());
    connection->set_original(original->value_or(""));
    connection->set_written_hash(sha256(file->document.text()));
    if (auto saved = save_connection(home, *connection); !saved) return saved;
  }
  return {};
}

Result<fs::path> restore(const Home& home, const Connection& connection, const HostFile& file,
                         const std::optional<std::string>& contents) {
  if (auto handed = hand_over(home, connection, contents); !handed) return fail(handed.error());
  auto backup = contents == file.bytes ? fs::path() : file.save(home, contents);
  for (const std::string& folder : connection.made_folders()) rmdir(folder.c_str());
  return backup;
}

}  // namespace mcphub::cli
