#include "daemon/endpoint/sessions.h"

#include "common/base/crypto.h"
#include "common/base/log.h"

namespace mcphub::endpoint {
namespace {

/// A session's use is stored once in this part of its lifetime, and its record lives that much longer.
constexpr int saves_in_a_lifetime = 10;
/// Subscriptions keep servers running, which is of no use to a host that has had no stream for this long.
constexpr Duration subscription_rest = 1min;

constexpr size_t session_id_bytes = 24;

}  // namespace

Sessions::Sessions(store::Store& store, gateway::Snapshots& snapshots, std::string node,
                   std::function<void(const std::string&)> on_end)
    : store_(store),
      snapshots_(snapshots),
      node_(std::move(node)),
      on_end_(std::move(on_end)),
      subscription_(snapshots.on_change([this](const gateway::Snapshot&) { wake_.notify(); })) {
  spawn(sweep());
  if (!node_.empty())
    watch_ = store.watch(store::key::sessions,
                         [this](const std::string& key) { note_stored(key.substr(store::key::sessions.size())); });
}

std::string Sessions::key_of(std::string_view id) {
  return hex(sha256(id)).substr(0, 32);
}

std::string Sessions::first_node_of(std::string id) {
  return std::move(id.erase(0, 2 * session_id_bytes));
}

Task<Result<std::string>> Sessions::create(const identity::Caller& caller, store::v1::Session record) {
  if (const auto& own = clients_[caller.credential].sessions; own.size() >= max_of_a_client) {
    auto oldest = std::ranges::min_element(own, {}, [](const auto& entry) { return entry.second->last_used_ms; });
    if (auto ended = co_await end(oldest->second); !ended) co_return fail(ended.error());
  }
  const std::string id = hex(random_bytes(session_id_bytes)) + node_;
  record.set_node(node_);
  record.set_credential(caller.credential);
  record.set_client(caller.client);
  record.set_last_used_ms(unix_millis());
  auto session = remember(caller, key_of(id), std::move(record));
  session->known = gateway::View(*snapshots_.current(), caller, session->record.scope()).versions();
  if (!node_.empty()) {
    save_later(*session);
    co_await saving_.settled(Clock::now() + 200ms);
  } else if (auto saved = co_await save(*session); !saved) {
    forget(session);
    co_return fail(saved.error());
  }
  co_return id;
}

Task<Result<std::shared_ptr<Session>>> Sessions::find(const identity::Caller& caller, std::string id) {
  const std::string key = key_of(id);
  const int64_t save_interval = lifetime().count() / saves_in_a_lifetime;
  std::shared_ptr<Session> session;
  if (const auto& own = clients_[caller.credential].sessions; own.contains(key)) {
    session = own.at(key);
    if (session->record.client() != caller.client) co_return nullptr;
  } else {
    auto entry = co_await store::recall_or_get(store_, store::key::sessions + key);
    if (!entry) co_return fail(entry.error());
    auto record = *entry ? store::decode<store::v1::Session>(**entry) : store::v1::Session();
    if (!record || record->credential() != caller.credential || record->client() != caller.client ||
        record->last_used_ms() + lifetime().count() + save_interval < unix_millis()) {
      co_return nullptr;
    }
    session = remember(caller, key, std::move(*record));
  }
  session->last_used_ms = unix_millis();
  if (session->last_used_ms < session->record.last_used_ms() + save_interval && session->record.node() == node_)
    co_return session;
  session->record.set_last_used_ms(session->last_used_ms);
  session->record.set_node(node_);
  if (!node_.empty()) {
    save_later(*session);
  } else if (auto saved = co_await save(*session); !saved) {
    log::warn("session.save", {{"error", saved.error().text()}});
  }
  co_return session;
}

Task<Result<>> Sessions::end(std::shared_ptr<Session> session) {
  if (is_unsaved(session->key)) co_await saving_.settled(Clock::now() + 5s);
  // The record goes first, or a request could bring the session back from it.
  auto done = co_await store_.commit({.deletes = {store::key::sessions + session->key}, .synced = false});
  forget(session);
  if (!done) co_return fail(done.error());
  co_return Result<>();
}

std::shared_ptr<Session> Sessions::remember(const identity::Caller& caller, std::string key,
                                            store::v1::Session record) {
  Client& client = clients_[caller.credential];
  client.caller = caller;
  auto& session = client.sessions[key];
  if (!session) {
    const auto revision = mcp::find_revision(record.revision()).value_or(mcp::newest_legacy);
    session = std::make_shared<Session>();
    session->key = std::move(key);
    session->record = std::move(record);
    session->revision = revision;
    if (!node_.empty()) by_key_[session->key] = session;
    session->last_used_ms = unix_millis();
  }
  return session;
}

/// False if that was done before.
bool Sessions::let_go(const std::shared_ptr<Session>& session) {
  if (clients_[session->record.credential()].sessions.erase(session->key) == 0) return false;
  by_key_.erase(session->key);
  session->stream_stop.request_stop();
  session->subscriptions.clear();
  return true;
}

void Sessions::forget(const std::shared_ptr<Session>& session) {
  if (!let_go(session)) return;
  for (auto& [id, call] : session->calls) call.request_stop();
  on_end_(session->key);
}

/// An empty key stands for all.
void Sessions::note_stored(const std::string& key) {
  for (auto at = by_key_.lower_bound(key); at != by_key_.end() && at->first.starts_with(key); ++at)
    background_.spawn(follow_record(at->second));
}

Task<> Sessions::follow_record(std::shared_ptr<Session> session) {
  const auto entry = co_await store_.recall(store::key::sessions + session->key);
  if (!entry || is_unsaved(session->key)) co_return;
  if (!*entry) co_return forget(session);
  if (store::decode<store::v1::Session>(**entry).value_or(session->record).node() != node_) let_go(session);
}

void Sessions::save_later(const Session& session) {
  unsaved_.insert(session.key);
  saving_.poke();
}

store::Transaction::Put Sessions::put_of(const Session& session) const {
  return {store::key::sessions + session.key, session.record.SerializeAsString(),
          lifetime() + lifetime() / saves_in_a_lifetime};
}

Task<Result<>> Sessions::save_unsaved() {
  being_saved_.merge(unsaved_);
  unsaved_.clear();
  while (!being_saved_.empty()) {
    store::Transaction batch{.synced = false};
    auto next = being_saved_.begin();
    for (size_t bytes = 0; next != being_saved_.end() && batch.puts.size() < store::Transaction::max_keys; ++next) {
      if (!by_key_.contains(*next)) continue;
      auto put = put_of(*by_key_.at(*next));
      bytes += put.key.size() + put.value.size();
      if (bytes > store::Transaction::max_bytes && !batch.puts.empty()) break;
      batch.puts.push_back(std::move(put));
    }
    if (auto done = co_await store_.commit(std::move(batch)); !done && done.error().code != ErrorCode::invalid)
      co_return fail(done.error());
    being_saved_.erase(being_saved_.begin(), next);
  }
  co_return Result<>();
}

Task<Result<>> Sessions::save(const Session& session) {
  // Storing a session that has ended would bring it back.
  if (!clients_[session.record.credential()].sessions.contains(session.key)) co_return Result<>();
  auto done = co_await store_.commit({.puts = {put_of(session)}, .synced = false});
  if (!done) co_return fail(done.error());
  co_return Result<>();
}

Task<> Sessions::sweep() {
  while (!stopping_.stop_requested()) {
    const int64_t now = unix_millis();
    const int64_t ttl = lifetime().count();
    std::vector<std::shared_ptr<Session>> over;
    std::erase_if(clients_, [](const auto& entry) { return entry.second.sessions.empty(); });
    for (const auto& [credential, client] : clients_) {
      const bool admitted = snapshots_.current()->accounts.still_admits(client.caller);
      for (const auto& [key, session] : client.sessions) {
        if (!session->calls.empty()) session->last_used_ms = now;
        if (session->stream == nullptr && now >= session->last_used_ms + subscription_rest.count())
          session->subscriptions.clear();
        if (!admitted || now >= session->last_used_ms + ttl) {
          over.push_back(session);
        } else if (session->stream != nullptr && now >= session->last_used_ms + ttl / 2 &&
                   now >= session->last_ping_ms + ttl / 4) {
          session->last_ping_ms = now;
          session->stream->send_event(
              mcp::write_message(mcp::Message::request, json::quote("ping-" + std::to_string(now)), "ping", {}));
        }
      }
    }
    for (const auto& session : over) std::ignore = co_await end(session);
    co_await wake_.wait(Clock::now() + std::min<Duration>(lifetime() / 8, 1min), stopping());
  }
  sweeping_ = false;
  wake_.notify();
}

Task<> Sessions::stop() {
  stopping_.request_stop();
  while (sweeping_) co_await wake_.wait();
  co_await background_.stop();
}

}  // namespace mcphub::endpoint
