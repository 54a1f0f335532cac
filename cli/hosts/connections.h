#pragma once

#include "cli/command.h"
#include "cli/hosts/host.h"
#include "cli/hosts/host_file.h"
#include "mcphub/store/v1/hosts.pb.h"

namespace mcphub::cli {

/// What `connect` has done, kept in the home so that it can be checked and undone.
using Connection = store::v1::Connection;

Result<std::optional<Connection>> read_connection(const HubClient& client, const std::string& host,
                                                  const std::string& project);
std::vector<Result<Connection>> all_connections(const Home& home);
Result<> save_connection(const Home& home, const Connection& connection);
void forget_connection(const Home& home, const Connection& connection);

/// The file as it would be had it never been connected, but with what others have changed since. Nothing for no file.
Result<std::optional<std::string>> unconnected(const Host& host, const Connection& connection, const HostFile& file);

/// Has the records of that file follow an edit, so that they keep nothing which was taken out of it.
Result<> note_edit(const Home& home, const fs::path& path);

/// Puts the file back so, and takes away the folders that were made for it. Gives the backup's path.
Result<fs::path> restore(const Home& home, const Connection& connection, const HostFile& file,
                         const std::optional<std::string>& contents);

}  // namespace mcphub::cli
