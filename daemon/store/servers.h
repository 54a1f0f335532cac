#pragma once

#include <optional>
#include <string>

#include <set>
#include "daemon/store/records.h"

/// The stored form of servers and of their directories.
namespace mcphub::store {

Error no_such_server(std::string_view name);
Error server_exists(std::string_view name);

/// Stores the server with its directory, if it has one, and its new secrets, in one write. Fails with `exists` if the
/// name is taken.
Task<Result<>> create_server(Store& store, v1::Server server, std::optional<v1::Directory> directory,
                             std::vector<v1::Secret> secrets = {});

/// The same for another release of a stored server, whose present one becomes its previous. Its settings stay.
Task<Result<>> switch_release(Store& store, v1::Server server, std::optional<v1::Directory> directory,
                              std::vector<v1::Secret> secrets);

Task<Result<v1::Server>> read_server(Store& store, std::string name);

/// Calls `visit` with each template of the server's present release.
void for_each_template(v1::Server& server, const std::function<void(std::string&)>& visit);

/// The names of the secrets that it uses.
std::set<std::string> secrets_of(v1::Server server);

Task<Result<>> update_server(Store& store, std::string name, std::function<Result<>(v1::Server&)> change);

Task<Result<>> delete_server(Store& store, std::string name);

/// Replaces the directory if it differs. Does nothing once the server with that `id` is gone. Here and below, `name` is
/// `SERVER/USER` for a user's own listing.
Task<Result<>> save_directory(Store& store, std::string name, std::string id, v1::Directory directory);

/// Deletes the listings, secrets and logins of users and servers that are gone.
Task<Result<>> drop_orphans(Store& store);

/// Deletes those, and the directories that were staged but never made current.
Task<Result<>> sweep_directories(Store& store);

/// Pins what the server lists now; with a `digest`, only if that is still what it lists.
Task<Result<>> accept_directory(Store& store, std::string name, std::string digest);

/// Of the tools, the prompts and the instructions that are listed.
std::string digest_of(const v1::Directory& directory);

/// Empty if the server has never listed, or what it listed is damaged.
Task<Result<v1::Directory>> read_directory(Store& store, std::string name);

}  // namespace mcphub::store
