#include "daemon/gateway/claims.h"

#include "common/base/log.h"
#include "common/mcp/uris.h"
#include "daemon/store/records.h"

namespace mcphub::gateway {
namespace {

bool is_installed(const Snapshot& snapshot, std::string_view name, std::string_view id) {
  auto server = snapshot.servers.find(name);
  return server != snapshot.servers.end() && server->second.spec->record.id() == id;
}

}  // namespace

Task<Result<>> Claims::load() {
  if (auto loaded = co_await reload(); !loaded) co_return loaded;
  follow(*snapshots_.current());
  subscription_ = snapshots_.on_change([this](const Snapshot& snapshot) { follow(snapshot); });
  co_return Result<>();
}

Task<Result<>> Claims::reload() {
  Result<std::vector<store::Entry>> entries;
  for (std::optional<uint64_t> changes; entries && changes != changes_;) {
    while (saving_) co_await saved_.wait();
    changes = changes_;
    entries = co_await store_.scan(store::key::claims);
  }
  if (!entries) co_return fail(entries.error());
  claims_.clear();
  counts_.clear();
  for (const store::Entry& entry : *entries) {
    auto record = store::decode<store::v1::Claim>(entry);
    if (!record) co_return fail(record.error());
    ++counts_[record->server_id()];
    claims_.emplace(entry.key.substr(store::key::claims.size()), std::move(*record));
  }
  co_return Result<>();
}

Task<> Claims::stop() {
  subscription_.reset();
  while (saving_) co_await saved_.wait();
}

void Claims::follow(const Snapshot& snapshot) {
  std::erase_if(claims_, [&](const auto& entry) {
    if (is_installed(snapshot, entry.second.server(), entry.second.server_id())) return false;
    counts_.erase(entry.second.server_id());
    note_change(entry.first);
    return true;
  });
  for (const auto& [name, server] : snapshot.servers) {
    for (const std::string& origin : server.directory->origins) claim(server, origin);
    for (const auto& [user, own] : server.of_users) {
      for (const std::string& origin : own->directory->origins) claim(server, origin);
    }
  }
}

const store::v1::Claim* Claims::find(const std::string& origin) const {
  auto found = claims_.find(origin);
  if (found == claims_.end()) found = claims_.find(mcp::wildcard_of(origin));
  return found == claims_.end() ? nullptr : &found->second;
}

bool Claims::claim(const Server& server, std::string origin) {
  const std::string& id = server.spec->record.id();
  if (const store::v1::Claim* owner = find(origin)) return owner->server_id() == id;

  if (!is_installed(*snapshots_.current(), server.name(), id) || counts_[id] >= 2 * max_named_origins) return false;
  if (++counts_[id] > max_named_origins) origin = mcp::wildcard_of(origin);
  store::v1::Claim& record = claims_[origin];
  record.set_server(server.name());
  record.set_server_id(id);
  note_change(origin);
  return true;
}

std::optional<std::string> Claims::publish(const Server& server, const std::string& uri) {
  const auto origin = mcp::origin_of(uri);
  if (origin && claim(server, *origin)) return std::nullopt;
  return mcp::qualify(server.name(), uri);
}

void Claims::publish(const Server& server, json::Object& body) {
  // The links of a server that has no resources lead somewhere else.
  if (!server.directory->has_resources) return;
  const bool has_links = body.has("content") || body.has("messages");
  mcp::edit_uris(body, [&](const std::string& uri) -> std::optional<std::string> {
    const auto origin = mcp::origin_of(uri);
    if (!has_links || !origin || !(origin->starts_with("https:") || origin->starts_with("http:")))
      return publish(server, uri);
    // A host may fetch a link to the web by itself, so it stays as it is, whoever owns its origin.
    if (counts_[server.spec->record.id()] < max_named_origins / 2) claim(server, *origin);
    return std::nullopt;
  });
}

Claims::Location Claims::locate(const View& view, const std::string& uri) const {
  if (view.is_combined()) {
    if (auto qualified = mcp::unqualify(uri)) return {view.server(qualified->server), std::move(qualified->uri)};
    const auto origin = mcp::origin_of(uri);
    if (const store::v1::Claim* owner = origin ? find(*origin) : nullptr) return {view.server(owner->server()), uri};
  }
  auto servers = view.servers();
  std::erase_if(servers, [](const Server* server) { return !server->directory->has_resources; });
  return {servers.size() == 1 ? servers[0] : nullptr, uri};
}

void Claims::note_change(const std::string& origin) {
  unsaved_.insert(origin);
  ++changes_;
  if (!std::exchange(saving_, true)) spawn(save());
}

Task<> Claims::save() {
  while (!unsaved_.empty()) {
    store::Transaction transaction;
    for (size_t count = 0; count < store::Transaction::max_keys && !unsaved_.empty(); ++count) {
      const std::string origin = std::move(unsaved_.extract(unsaved_.begin()).value());
      if (auto record = claims_.find(origin); record != claims_.end()) {
        transaction.puts.push_back({store::key::claims + origin, record->second.SerializeAsString()});
      } else {
        transaction.deletes.push_back(store::key::claims + origin);
      }
    }
    if (auto done = co_await store_.commit(std::move(transaction)); !done)
      log::error("claims.save", {{"error", done.error().text()}});
  }
  saving_ = false;
  saved_.notify();
}

}  // namespace mcphub::gateway
