#include "daemon/store/servers.h"

#include <fmt/format.h>

#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/loop.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "daemon/store/blobs.h"
#include "daemon/store/pins.h"

namespace mcphub::store {
namespace {

constexpr int max_attempts = 100;

/// A server's two entries, and the conditions under which they are still the same.
struct Stored {
  std::optional<v1::Server> server;
  v1::Blob directory;
  std::vector<Transaction::Condition> unchanged;
};

Task<Result<Stored>> read_stored(Store& store, std::string name) {
  Stored stored;
  for (const std::string* prefix : {&key::servers, &key::directories}) {
    const std::string at = *prefix + (prefix == &key::servers ? name.substr(0, name.find('/')) : name);
    auto entry = co_await store.get(at);
    if (!entry) co_return fail(entry.error());
    stored.unchanged.push_back({at, *entry ? (*entry)->version : absent});
    if (!*entry) continue;
    if (prefix == &key::servers) {
      stored.server = decode<v1::Server>(**entry).value_or(v1::Server());
    } else {
      stored.directory = decode<v1::Blob>(**entry).value_or(v1::Blob());
    }
  }
  co_return stored;
}

/// Has the transaction write `made`, and hold only while no other secret of the server's goes or comes meanwhile.
Task<Result<>> add_secrets(Store& store, v1::Server& server, const std::vector<v1::Secret>& made, Transaction& into) {
  std::set<std::string> names = secrets_of(server);
  for (const v1::Secret& secret : made) names.insert(secret.name());
  for (const std::string& name : names) {
    auto entry = co_await store.get(key::secrets + name);
    if (!entry) co_return fail(entry.error());
    into.conditions.push_back({key::secrets + name, *entry ? (*entry)->version : absent});
    const auto secret = std::ranges::find(made, name, &v1::Secret::name);
    if (secret == made.end() && *entry) continue;
    v1::Secret old = decode<v1::Secret>(entry->value_or(Entry())).value_or(v1::Secret());
    if (secret == made.end() || (*entry && (!server.has_previous() || old.made_for() != server.name())))
      co_return fail(ErrorCode::failed,
                     fmt::format("the secret '{}' was {} meanwhile", name, *entry ? "set" : "removed"), {},
                     "run the command again");
    into.puts.push_back({key::secrets + name, secret->SerializeAsString()});
    old.set_updated_ms(secret->updated_ms());
    if (*entry) *server.mutable_previous()->add_replaced_secrets() = old;
  }
  co_return Result<>();
}

/// `change` runs on a worker, and gets no directory if the server has never listed. A server that is gone is no error.
Task<Result<>> change_directory(Store& store, std::string name,
                                std::function<Result<>(const v1::Server&, std::optional<v1::Directory>&)> change) {
  for (int attempt = 1;; ++attempt) {
    auto stored = co_await read_stored(store, name);
    if (!stored) co_return fail(stored.error());
    if (!stored->server) co_return Result<>();
    auto old = stored->directory.id().empty() ? "" : co_await read_blob(store, stored->directory);
    if (!old && old.error().code != ErrorCode::conflict) co_return fail(old.error());
    auto bytes = co_await offload([&]() -> Result<std::string> {
      std::optional<v1::Directory> directory;
      // One that is damaged has lost its pins, and then all that is listed waits for a review.
      if (!stored->directory.id().empty())
        directory = decode<v1::Directory>({{}, old.value_or("")}).value_or(v1::Directory());
      if (auto changed = change(*stored->server, directory); !changed) return fail(changed.error());
      return directory ? directory->SerializeAsString() : "";
    });
    if (!bytes) co_return fail(bytes.error());
    if (bytes->empty() || *bytes == old) co_return Result<>();
    auto blob = co_await stage_blob(store, *bytes);
    if (!blob) co_return fail(blob.error());
    auto done = co_await store.commit(
        {.conditions = stored->unchanged, .puts = {{key::directories + name, blob->SerializeAsString()}}});
    co_await (done ? drop_blob(store, stored->directory) : drop_unused_blob(store, *blob, done.error()));
    if (done) co_return Result<>();
    if (done.error().code != ErrorCode::conflict || attempt == max_attempts) co_return fail(done.error());
  }
}

}  // namespace

Error no_such_server(std::string_view name) {
  return {ErrorCode::not_found,
          fmt::format("there is no server named '{}'", excerpt(name)),
          {},
          "mcphub status lists the servers"};
}

Error server_exists(std::string_view name) {
  return {ErrorCode::exists,
          fmt::format("a server named '{}' already exists", name),
          {},
          fmt::format("choose another name, or run mcphub remove {} first", name)};
}

Task<Result<>> create_server(Store& store, v1::Server server, std::optional<v1::Directory> directory,
                             std::vector<v1::Secret> secrets) {
  Transaction transaction{.conditions = {{key::servers + server.name(), absent}},
                          .puts = {{key::servers + server.name(), server.SerializeAsString()}}};
  if (auto added = co_await add_secrets(store, server, secrets, transaction); !added) co_return added;
  Result<v1::Blob> blob;
  if (directory) {
    blob = co_await stage_blob(store, directory->SerializeAsString());
    if (!blob) co_return fail(blob.error());
    transaction.puts.push_back({key::directories + server.name(), blob->SerializeAsString()});
  }
  auto done = co_await store.commit(std::move(transaction));
  if (done) co_return Result<>();
  co_await drop_unused_blob(store, *blob, done.error());
  if (done.error().code != ErrorCode::conflict) co_return fail(done.error());
  if (co_await read_server(store, server.name())) co_return fail(server_exists(server.name()));
  co_return fail(ErrorCode::failed, "one of its secrets was changed meanwhile", {}, "run the command again");
}

Task<Result<>> switch_release(Store& store, v1::Server server, std::optional<v1::Directory> directory,
                              std::vector<v1::Secret> secrets) {
  auto blob = directory ? co_await stage_blob(store, directory->SerializeAsString()) : v1::Blob();
  if (!blob) co_return fail(blob.error());
  for (int attempt = 1;; ++attempt) {
    auto stored = co_await read_stored(store, server.name());
    if (stored && !stored->server) stored = fail(no_such_server(server.name()));
    if (!stored) co_return fail(stored.error());
    *server.mutable_settings() = stored->server->settings();
    server.set_stopped(stored->server->stopped());
    *server.mutable_previous() = *stored->server;
    server.mutable_previous()->clear_previous();
    server.clear_replaced_secrets();
    Transaction transaction{.conditions = stored->unchanged};
    if (auto added = co_await add_secrets(store, server, secrets, transaction); !added) {
      co_await drop_blob(store, *blob);
      co_return added;
    }
    transaction.puts.push_back({key::servers + server.name(), server.SerializeAsString()});
    directory ? transaction.puts.push_back({key::directories + server.name(), blob->SerializeAsString()})
              : transaction.deletes.push_back(key::directories + server.name());
    auto done = co_await store.commit(std::move(transaction));
    if (!done && done.error().code == ErrorCode::conflict && attempt < max_attempts) continue;
    co_await (done ? drop_blob(store, stored->directory) : drop_unused_blob(store, *blob, done.error()));
    co_return done ? Result<>() : fail(done.error());
  }
}

Task<Result<v1::Server>> read_server(Store& store, std::string name) {
  auto entry = co_await store.get(key::servers + name);
  if (!entry) co_return fail(entry.error());
  if (!*entry) co_return fail(no_such_server(name));
  co_return decode<v1::Server>(**entry);
}

void for_each_template(v1::Server& server, const std::function<void(std::string&)>& visit) {
  for (std::string& word : *server.mutable_command()->mutable_argv()) visit(word);
  for (auto& [name, value] : *server.mutable_command()->mutable_environment()) visit(value);
  if (server.has_container()) std::ranges::for_each(*server.mutable_container()->mutable_arguments(), visit);
  if (!server.has_remote() && !server.has_listener()) return;
  v1::Remote& remote = server.has_remote() ? *server.mutable_remote() : *server.mutable_listener();
  visit(*remote.mutable_url());
  visit(*remote.mutable_proxy());
  for (auto& header : *remote.mutable_headers()) visit(*header.mutable_value());
}

std::set<std::string> secrets_of(v1::Server server) {
  std::set<std::string> names;
  for_each_template(server, [&](const std::string& text) { find_secrets(text, names); });
  if (server.settings().contains("oauth-client-secret"))
    find_secrets(server.settings().at("oauth-client-secret"), names);
  return names;
}

Task<Result<>> update_server(Store& store, std::string name, std::function<Result<>(v1::Server&)> change) {
  co_return co_await update<v1::Server>(store, key::servers + name, no_such_server(name), std::move(change));
}

Task<Result<>> delete_server(Store& store, std::string name) {
  for (int attempt = 1;; ++attempt) {
    auto stored = co_await read_stored(store, name);
    if (!stored) co_return fail(stored.error());
    if (!stored->server) co_return fail(no_such_server(name));
    auto done = co_await store.commit(
        {.conditions = stored->unchanged, .deletes = {key::servers + name, key::directories + name}});
    if (done) {
      co_await drop_blob(store, stored->directory);
      co_return co_await drop_orphans(store);
    }
    if (done.error().code != ErrorCode::conflict || attempt == max_attempts) co_return fail(done.error());
  }
}

Task<Result<>> save_directory(Store& store, std::string name, std::string id, v1::Directory directory) {
  // A server is not to shed its pins by asking for a login.
  const auto common =
      name.contains('/') ? co_await read_directory(store, name.substr(0, name.find('/'))) : v1::Directory();
  if (!common) co_return fail(common.error());
  co_return co_await change_directory(
      store, std::move(name), [&](const v1::Server& server, std::optional<v1::Directory>& stored) {
        if (server.id() != id) return Result<>();
        v1::Directory listed = directory;
        const bool accepts = server.settings().contains("changes") && server.settings().at("changes") == "accept";
        const bool follows_on = stored && stored->release_basis() == listed.release_basis();
        if (!accepts && (follows_on || !common->revision().empty())) keep_pins(follows_on ? *stored : *common, listed);
        stored = std::move(listed);
        return Result<>();
      });
}

Task<Result<>> accept_directory(Store& store, std::string name, std::string digest) {
  co_return co_await change_directory(
      store, name, [&](const v1::Server&, std::optional<v1::Directory>& stored) -> Result<> {
        if (!stored) return {};
        if (!digest.empty() && digest_of(*stored) != digest)
          return fail(ErrorCode::failed, fmt::format("the definitions of '{}' have changed again", name), {},
                      "review them anew");
        stored->clear_pinned();
        return {};
      });
}

std::string digest_of(const v1::Directory& directory) {
  Sha256 digest;
  for (const auto* definitions : {&directory.tools(), &directory.prompts()}) {
    for (const v1::Definition& definition : *definitions) digest.add(definition.hash());
    digest.add("/");
  }
  digest.add(directory.instructions());
  return hex(digest.finish()).substr(0, 32);
}

Task<Result<>> drop_orphans(Store& store) {
  const auto entries = co_await store.scan(key::config);
  if (!entries) co_return fail(entries.error());
  std::set<std::string> present;
  for (const Entry& entry : *entries) {
    present.insert(entry.key);
    if (entry.key.starts_with(key::servers))
      present.insert("@" + decode<v1::Server>(entry).value_or(v1::Server()).id());
  }
  for (const Entry& entry : *entries) {
    const bool is_listing = entry.key.starts_with(key::directories);
    if (!is_listing && !entry.key.starts_with(key::personal)) continue;
    const auto parts = split(entry.key.substr((is_listing ? key::directories : key::personal).size()), '/');
    if (parts.size() != 2) continue;
    const std::string owner = is_listing                  ? key::servers + parts[0]
                              : parts[1].starts_with('@') ? parts[1]
                                                          : key::secrets + parts[1];
    if (present.contains(key::users + parts[is_listing ? 1 : 0]) && present.contains(owner)) continue;
    const auto done = co_await store.commit({.conditions = {{entry.key, entry.version}}, .deletes = {entry.key}});
    if (!done && done.error().code != ErrorCode::conflict) co_return fail(done.error());
    if (done && is_listing) co_await drop_blob(store, decode<v1::Blob>(entry).value_or(v1::Blob()));
  }
  co_return Result<>();
}

Task<Result<>> sweep_directories(Store& store) {
  if (auto dropped = co_await drop_orphans(store); !dropped) co_return dropped;
  auto pointers = co_await store.scan(key::directories);
  if (!pointers) co_return fail(pointers.error());
  std::set<std::string> current;
  for (const Entry& pointer : *pointers) current.insert(decode<v1::Blob>(pointer).value_or(v1::Blob()).id());
  const auto journal = co_await read_one<v1::Blob>(store, key::journal);
  if (!journal) co_return fail(journal.error());
  if (*journal) current.insert((*journal)->id());
  co_return co_await sweep_blobs(store, std::move(current));
}

Task<Result<v1::Directory>> read_directory(Store& store, std::string name) {
  auto stored = co_await read_stored(store, std::move(name));
  if (!stored) co_return fail(stored.error());
  auto bytes = co_await read_blob(store, stored->directory);
  if (!bytes && bytes.error().code != ErrorCode::conflict) co_return fail(bytes.error());
  co_return decode<v1::Directory>({{}, bytes.value_or("")}).value_or(v1::Directory());
}

}  // namespace mcphub::store
