#include "cli/hosts/connections.h"

#include <fmt/format.h>
#include <unistd.h>
#include <algorithm>
#include "cli/hosts/hub_entry.h"
#include "common/base/crypto.h"
#include "common/mcp/json_text.h"
#include "common/process/mounts.h"

namespace mcphub::cli {
namespace {

constexpr uint32_t connection_format = 1;

fs::path record_path(const Home& home, const std::string& host, const std::string& project) {
  return home.root() / "hosts" /
         fmt::format("{}{}.connection", host, project.empty() ? "" : "-" + hex(sha256(project)).substr(0, 16));
}

Result<Connection> read_record(const fs::path& path) {
  const auto bytes = read_file(path);
  if (!bytes) return fail(bytes.error());
  Connection connection;
  if (!connection.ParseFromString(*bytes) || connection.format() == 0)
    return fail(ErrorCode::failed, path.string() + " is damaged", {}, "delete it, and run mcphub connect again");
  if (connection.format() > connection_format)
    return fail(ErrorCode::failed, path.string() + " was written by a newer mcphub", {},
                "upgrade mcphub; nothing was changed");
  return connection;
}

}  // namespace

Result<std::optional<Connection>> read_connection(const Home& home, const std::string& host,
                                                  const std::string& project) {
  const fs::path path = record_path(home, host, project);
  if (!path_exists(path)) return std::nullopt;
  return read_record(path);
}

std::vector<Result<Connection>> all_connections(const Home& home) {
  std::vector<fs::path> paths = list_directory(home.root() / "hosts");
  std::erase_if(paths, [](const fs::path& path) { return path.extension() != ".connection"; });
  std::ranges::sort(paths);
  std::vector<Result<Connection>> connections(paths.size());
  std::ranges::transform(paths, connections.begin(), read_record);
  return connections;
}

Result<> save_connection(const Home& home, Connection connection) {
  connection.set_format(connection_format);
  return write_file(record_path(home, connection.host(), connection.project()), connection.SerializeAsString());
}

void forget_connection(const Home& home, const Connection& connection) {
  unlink(record_path(home, connection.host(), connection.project()).c_str());
}

Result<std::optional<std::string>> unconnected(const Host& host, const Connection& connection, const HostFile& file) {
  if (!file.bytes) return std::nullopt;
  if (sha256(*file.bytes) == connection.written_hash())
    return connection.has_original() ? std::optional(connection.original()) : std::nullopt;
  Document document = file.document;
  const KeyPath path{host.section, entry_name};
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
  auto backup = contents == file.bytes ? fs::path() : file.save(home, contents);
  for (const std::string& folder : connection.made_folders()) rmdir(folder.c_str());
  return backup;
}

Result<std::optional<v1::Token>> find_token(const Invocation& invocation, const std::string& host) {
  v1::ListTokensRequest request;
  request.set_mine(true);
  v1::ListTokensResponse response;
  if (auto asked = invocation.ask_quietly(request, response); !asked) return fail(asked.error());
  const auto found = std::ranges::find(response.tokens(), host, &v1::Token::client);
  return found == response.tokens().end() ? std::nullopt : std::optional(*found);
}

}  // namespace mcphub::cli
