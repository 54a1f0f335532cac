#include "daemon/store/etcd_store.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/units.h"
#include "common/mcp/json_text.h"
#include "daemon/store/records.h"
#include "daemon/store/rocksdb_store.h"

namespace mcphub::store {
namespace {

using Repeat = EtcdClient::Repeat;

const std::string format_key = "!format";

/// With authentication, etcd goes through all the keys of a lease for each put under it.
constexpr int max_uses_of_a_lease = 256;

std::string lease_request(EtcdStore::Lease lease) {
  return fmt::format(R"({{"ID":"{}"}})", lease);
}

}  // namespace

Task<Result<std::unique_ptr<EtcdStore>>> EtcdStore::open(HubSettings settings) {
  auto client = EtcdClient::of(settings);
  if (!client) co_return fail(client.error());
  auto store = std::make_unique<EtcdStore>(std::move(*client));
  auto done = co_await store->mirror_.start();
  if (done) done = co_await store->check_format();
  if (done) co_return store;
  co_await store->close();
  co_return fail(done.error());
}

Task<Result<>> EtcdStore::check_format() {
  for (;;) {
    const auto entry = co_await get(format_key);
    if (!entry) co_return fail(entry.error());
    const auto found = *entry ? parse_count((*entry)->value) : 0;
    if (!found) co_return fail(found.error().within("etcd does not hold a format version below etcd-prefix"));
    if (*found == format_version) co_return Result<>();
    if (*found > format_version) co_return fail(newer_format("the cluster's state", *found));
    const auto done = co_await commit({.conditions = {{format_key, *entry ? (*entry)->version : absent}},
                                       .puts = {{format_key, std::to_string(format_version)}}});
    if (!done && done.error().code != ErrorCode::conflict) co_return fail(done.error());
  }
}

Result<Subscription> EtcdStore::begin_work() {
  if (mirror_.fault()) return fail(*mirror_.fault());
  ++working_;
  return Subscription(nullptr, [this](void*) {
    if (--working_ == 0) worked_.notify();
  });
}

Task<> EtcdStore::close() {
  co_await mirror_.stop();
  while (working_ > 0) co_await worked_.wait();
}

Task<Result<std::optional<Entry>>> EtcdStore::get(std::string key) {
  const auto work = begin_work();
  auto page = work ? co_await client_.get(std::move(key)) : fail(work.error());
  if (!page) co_return fail(page.error());
  if (page->entries.empty() || page->entries[0].has_expired()) co_return std::nullopt;
  co_return std::move(page->entries[0]);
}

Task<Result<std::vector<Entry>>> EtcdStore::scan(std::string prefix) {
  const auto work = begin_work();
  if (!work) co_return fail(work.error());
  if (EtcdMirror::covers(prefix)) {
    if (auto synced = co_await mirror_.sync(); !synced) co_return fail(synced.error());
    co_return mirror_.under(prefix);
  }
  auto page = co_await client_.scan(std::move(prefix));
  if (!page) co_return fail(page.error());
  std::erase_if(page->entries, [](const Entry& entry) { return entry.has_expired() || entry.key.starts_with('!'); });
  co_return std::move(page->entries);
}

Task<Result<std::optional<Entry>>> EtcdStore::recall(std::string key) {
  if (!EtcdMirror::covers(key)) co_return co_await get(std::move(key));
  const Entry* entry = mirror_.find(key);
  co_return entry == nullptr ? std::nullopt : std::optional(*entry);
}

Task<Result<std::vector<Entry>>> EtcdStore::recall_all(std::string prefix) {
  if (!EtcdMirror::covers(prefix)) co_return co_await scan(std::move(prefix));
  co_return mirror_.under(prefix);
}

Task<Result<>> EtcdStore::copy_to(fs::path directory) {
  auto entries = co_await scan({});
  co_return entries ? co_await save_as_rocksdb(std::move(*entries), std::move(directory)) : fail(entries.error());
}

Task<Result<Version>> EtcdStore::commit(Transaction transaction) {
  return commit(std::move(transaction), {}, 0);
}

Task<Result<Version>> EtcdStore::commit(Transaction transaction, std::string held_key, Lease lease) {
  if (auto fits = transaction.check_size(); !fits) co_return fail(fits.error());
  const auto work = begin_work();
  if (!work) co_return fail(work.error());
  for (bool is_second = false;; is_second = true) {
    auto writes = co_await encode_writes(transaction, held_key, lease);
    auto version = writes ? co_await commit_if(transaction.conditions, std::move(*writes)) : fail(writes.error());
    if (version) co_await mirror_.reach(*version);
    if (version || is_second || !version.error().cause.contains("lease not found")) co_return version;
    // etcd was restored from a snapshot that is older than they are.
    leases_.clear();
  }
}

Task<Result<std::string>> EtcdStore::encode_writes(const Transaction& transaction, const std::string& held_key,
                                                   Lease lease) {
  // etcd refuses two writes of one key.
  std::map<std::string_view, std::string> writes;
  auto put = [&](std::string_view key, std::string_view value, int64_t expires_ms, Lease holder) {
    writes[key] = fmt::format(R"({{"request_put":{{"key":{},"value":{},"lease":"{}"}}}})", client_.encode_key(key),
                              EtcdClient::encode_value(value, expires_ms), holder);
  };
  put(EtcdMirror::version_key, {}, 0, 0);
  for (const std::string& key : transaction.deletes)
    writes[key] = fmt::format(R"({{"request_delete_range":{{"key":{}}}}})", client_.encode_key(key));
  for (const auto& [key, value, lifetime] : transaction.puts) {
    const int64_t expires_ms = lifetime ? unix_millis() + lifetime->count() : 0;
    const auto holder = lifetime ? co_await lease_until(expires_ms) : key == held_key ? lease : 0;
    if (!holder) co_return fail(holder.error());
    put(key, value, expires_ms, *holder);
  }
  std::vector<std::string> list;
  list.reserve(writes.size());
  for (auto& [key, write] : writes) list.push_back(std::move(write));
  co_return json::array(list);
}

/// An entry that has expired is absent to a condition, though etcd may still have it. So a failure brings back the
/// keys that were to be absent, and the next try names the versions of those that have expired.
Task<Result<Version>> EtcdStore::commit_if(std::vector<Transaction::Condition> conditions, std::string writes) {
  std::vector<Transaction::Condition*> absences;
  std::vector<std::string> reads;
  for (Transaction::Condition& condition : conditions) {
    if (condition.version != absent) continue;
    absences.push_back(&condition);
    reads.push_back(fmt::format(R"({{"request_range":{{"key":{}}}}})", client_.encode_key(condition.key)));
  }
  // An etcd that has lost the cluster takes no write, also in the moment before the mirror has noticed that.
  const Entry* known = mirror_.find(key::cluster_id);
  const std::string cluster = known != nullptr ? known->value : "";
  const std::string cluster_key = client_.encode_key(key::cluster_id);
  if (!cluster.empty()) reads.push_back(fmt::format(R"({{"request_range":{{"key":{}}}}})", cluster_key));
  for (bool may_hold = true; may_hold;) {
    std::vector<std::string> comparisons;
    comparisons.reserve(conditions.size() + 1);
    if (!cluster.empty())
      comparisons.push_back(fmt::format(R"({{"key":{},"target":"VALUE","value":{}}})", cluster_key,
                                        EtcdClient::encode_value(cluster, 0)));
    for (const auto& [key, version] : conditions)
      comparisons.push_back(
          fmt::format(R"({{"key":{},"target":"MOD","mod_revision":"{}"}})", client_.encode_key(key), version));
    const json::Object request{
        {"compare", json::array(comparisons)}, {"success", writes}, {"failure", json::array(reads)}};
    const auto text = co_await client_.ask("kv/txn", request.text(), Repeat::unsafe);
    if (!text) co_return fail(text.error());
    const json::Object response(*text);
    if (response.get("succeeded") == "true") co_return etcd_number(json::get(response.get("header"), "revision"));

    may_hold = false;
    const auto results = json::elements(response.get("responses"));
    auto entry_in = [&](std::string_view result) {
      const auto pairs = json::elements(json::get(json::get(result, "response_range"), "kvs"));
      return pairs.empty() ? Entry() : client_.decode_entry(pairs[0]);
    };
    if (!cluster.empty() && !results.empty() && entry_in(results.back()).value != cluster)
      co_return fail(state_is_gone());
    for (size_t index = 0; index < std::min(results.size(), absences.size()); ++index) {
      const Entry found = entry_in(results[index]);
      if (found.key.empty() || found.has_expired())
        may_hold |= std::exchange(absences[index]->version, found.version) != found.version;
    }
  }
  co_return fail(ErrorCode::conflict, "another change came first", {}, "try again");
}

Task<Result<EtcdStore::Lease>> EtcdStore::lease_until(int64_t expires_ms) {
  const int64_t now = unix_millis();
  const int64_t step = Duration(Duration(expires_ms - now) < 1h ? 1min : 1h).count();
  const int64_t end = (std::max(expires_ms, now) / step + 2) * step;
  leases_.erase(leases_.begin(), leases_.lower_bound(now));
  if (SharedLease& known = leases_[end]; known.id != 0 && ++known.uses < max_uses_of_a_lease) co_return known.id;
  auto lease = co_await grant(std::chrono::ceil<std::chrono::seconds>(Duration(end - now)));
  if (lease) leases_[end] = {*lease};
  co_return lease;
}

Task<Result<EtcdStore::Lease>> EtcdStore::grant(std::chrono::seconds life, std::stop_token stop) {
  constexpr int64_t longest_of_etcd = 9'000'000'000;
  const auto response = co_await client_.ask(
      "lease/grant", fmt::format(R"({{"TTL":"{}"}})", std::min<int64_t>(life.count(), longest_of_etcd)), Repeat::safe,
      std::move(stop));
  if (!response) co_return fail(response.error());
  co_return etcd_number(json::get(*response, "ID"));
}

Task<Result<bool>> EtcdStore::renew(Lease lease, std::stop_token stop) {
  const auto response = co_await client_.ask("lease/keepalive", lease_request(lease), Repeat::safe, std::move(stop));
  if (!response) co_return fail(response.error());
  co_return etcd_number(json::get(json::get(*response, "result"), "TTL")) > 0;
}

Task<Result<std::optional<std::chrono::seconds>>> EtcdStore::age_of(Lease lease) {
  const auto response = co_await client_.ask("lease/timetolive", lease_request(lease), Repeat::safe);
  if (!response) co_return fail(response.error());
  const int64_t left = etcd_number(json::get(*response, "TTL"));
  if (left <= 0) co_return std::nullopt;
  co_return std::chrono::seconds(etcd_number(json::get(*response, "grantedTTL")) - left);
}

Task<> EtcdStore::revoke(Lease lease) {
  if (const auto work = begin_work())
    std::ignore = co_await client_.ask("lease/revoke", lease_request(lease), Repeat::safe);
}

}  // namespace mcphub::store
