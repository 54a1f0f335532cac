#include "daemon/cluster/homes.h"

#include <fmt/format.h>
#include <algorithm>

namespace mcphub::cluster {

void Homes::start(std::function<void()> on_change) {
  subscriptions_.push_back(snapshots_.on_change([this](const gateway::Snapshot&) { giving_.poke(); }));
  subscriptions_.push_back(
      store_.watch(store::key::homes, [this, on_change = std::move(on_change)](const std::string&) {
        giving_.poke();
        changed_.notify();
        // Once for all the keys of a commit.
        telling_.set(Clock::now(), on_change);
      }));
  giving_.poke();
}

Task<> Homes::stop() {
  subscriptions_.clear();
  telling_.cancel();
  co_await background_.stop();
}

std::string Homes::key_of(const std::string& server, const std::string& user) {
  return store::key::homes + (user.empty() ? "server/" + server : "user/" + user);
}

std::string Homes::find(const std::string& key) const {
  const store::Entry* home = store_.shared().mirror().find(key);
  return home == nullptr ? "" : home->value;
}

std::string Homes::find(const supervisor::ServerSpec& spec, const std::string& user) const {
  return spec.has_home() ? find(key_of(spec.record.name(), user)) : membership_.id();
}

Task<Result<std::string>> Homes::await(const supervisor::ServerSpec& spec, std::string user, std::stop_token stop) {
  for (const TimePoint deadline = Clock::now() + 5s;;) {
    if (std::string node = find(spec, user); !node.empty()) co_return node;
    if (!co_await changed_.wait(deadline, stop))
      co_return fail(ErrorCode::unavailable, "it has no home node yet", {}, "see mcphub cluster status");
  }
}

std::vector<std::string> Homes::needed() const {
  const gateway::Snapshot& snapshot = *snapshots_.current();
  std::vector<std::string> keys;
  keys.reserve(snapshot.accounts.users.size());
  for (const auto& [name, user] : snapshot.accounts.users) keys.push_back(key_of({}, name));
  for (const auto& [name, server] : snapshot.servers) {
    if (server.spec->has_home() && server.spec->instances() == store::ServerSettings::Instances::shared)
      keys.push_back(key_of(name, {}));
  }
  return keys;
}

/// Every node does this. They mostly choose alike, and the first to write decides.
Task<Result<>> Homes::give() {
  std::vector<std::string> keys = needed();
  while (!keys.empty()) {
    store::Transaction batch;
    for (; !keys.empty() && batch.puts.size() < store::Transaction::max_keys / 2; keys.pop_back()) {
      if (!find(keys.back()).empty()) continue;
      batch.conditions.push_back({keys.back(), store::absent});
      batch.puts.push_back({keys.back(), membership_.choose(keys.back())});
    }
    if (batch.puts.empty()) break;
    // After a conflict the other's write brings another round.
    if (auto done = co_await store_.commit(std::move(batch)); !done && done.error().code != ErrorCode::conflict)
      co_return fail(done.error());
  }
  co_return Result<>();
}

Task<Result<size_t>> Homes::forget(std::string node) {
  auto homes = co_await store_.scan(store::key::homes);
  if (!homes) co_return fail(homes.error());
  std::erase_if(*homes, [&](const store::Entry& home) { return home.value != node; });
  std::vector<std::string> in_use = needed();
  std::ranges::sort(in_use);
  const size_t count = std::ranges::count_if(
      *homes, [&](const store::Entry& home) { return std::ranges::binary_search(in_use, home.key); });
  const std::string name = membership_.name_of(node);
  for (bool is_last = false; !is_last;) {
    // A node that comes back has its homes for as long as it has a lease.
    store::Transaction batch{.conditions = {{store::key::node_leases + node, store::absent}}};
    for (; !homes->empty() && batch.conditions.size() < store::Transaction::max_keys / 2; homes->pop_back()) {
      batch.conditions.push_back({homes->back().key, homes->back().version});
      batch.deletes.push_back(homes->back().key);
    }
    is_last = homes->empty();
    if (is_last) batch.deletes.push_back(store::key::nodes + node);
    const auto done = co_await store_.commit(std::move(batch));
    if (!done && done.error().code == ErrorCode::conflict)
      co_return fail(ErrorCode::failed, fmt::format("the node '{}' still has a lease", name), {},
                     "stop it, and wait for node-lease to pass");
    if (!done) co_return fail(done.error());
  }
  co_return count;
}

}  // namespace mcphub::cluster
