#include "daemon/store/etcd_mirror.h"

#include <algorithm>
#include <array>

#include "common/base/log.h"
#include "common/mcp/json_check.h"
#include "common/mcp/json_text.h"
#include "daemon/store/records.h"

namespace mcphub::store {
namespace {

const std::array mirrored_prefixes{&key::config, &key::cluster, &key::sessions, &key::tasks, &key::tasks_by_owner};

}  // namespace

Error state_is_gone() {
  return {ErrorCode::unavailable, "etcd no longer has the cluster's state", {}, "restore etcd from a snapshot"};
}

bool EtcdMirror::covers(std::string_view key) {
  return std::ranges::any_of(mirrored_prefixes, [&](const std::string* prefix) { return key.starts_with(*prefix); });
}

const Entry* EtcdMirror::find(std::string_view key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() || found->second.has_expired() ? nullptr : &found->second;
}

std::vector<Entry> EtcdMirror::under(std::string_view prefix) const {
  std::vector<Entry> entries;
  for (auto at = entries_.lower_bound(prefix); at != entries_.end() && at->first.starts_with(prefix); ++at) {
    if (!at->second.has_expired()) entries.push_back(at->second);
  }
  return entries;
}

Subscription EtcdMirror::watch(std::string prefix, std::function<void(const std::string&)> changed) {
  return watchers_.add([prefix = std::move(prefix), changed = std::move(changed)](const std::string& key) {
    if (key.empty() || key.starts_with(prefix)) changed(key.empty() ? prefix : key);
  });
}

Task<Result<>> EtcdMirror::start() {
  last_contact_ = uptime();
  if (auto loaded = co_await load(); !loaded) co_return loaded;
  background_.spawn(keep_following());
  background_.spawn(keep_checking());
  co_return Result<>();
}

Task<> EtcdMirror::stop() {
  fault_ = {ErrorCode::unavailable, "the hub is stopping"};
  co_await background_.stop();
}

Task<Result<>> EtcdMirror::load() {
  std::map<std::string, Entry, std::less<>> entries;
  Version revision = absent;
  for (const std::string* prefix : mirrored_prefixes) {
    auto page = co_await client_.scan(*prefix, revision, background_.stopping());
    if (!page) co_return fail(page.error());
    revision = page->revision;
    for (Entry& entry : page->entries) {
      std::string key = entry.key;
      entries.emplace(std::move(key), std::move(entry));
    }
  }
  // The nodes may then have the last copy of the configuration and of the packages, which they are not to give up.
  const Entry* id = find(key::cluster_id);
  is_foreign_ = id != nullptr && (!entries.contains(id->key) || entries.at(id->key).value != id->value);
  if (is_foreign_) {
    if (!fault_) log::error("etcd.lost", {{"error", state_is_gone().text()}});
    fault_ = state_is_gone();
    co_return fail(*fault_);
  }
  entries_ = std::move(entries);
  configuration_version_ = absent;
  for (const auto& [name, entry] : entries_) {
    if (name.starts_with(key::config)) configuration_version_ = std::max(configuration_version_, entry.version);
  }
  seen_ = revision;
  must_load_ = false;
  watchers_.notify({});
  advanced_.notify();
  co_return Result<>();
}

Task<> EtcdMirror::keep_following() {
  while (!background_.is_stopping()) {
    stream_ = {};
    const std::stop_callback on_stop(background_.stopping(), [this] { stream_.request_stop(); });
    if (!must_load_ || co_await load()) co_await follow(stream_.get_token());
    // The stream is not taken up where it ended: etcd may have compacted that, or have been restored and gone on
    // differently, which its revisions do not show.
    must_load_ = true;
    co_await sleep_for(is_foreign_ ? 1s : 200ms, background_.stopping());
  }
}

Task<> EtcdMirror::follow(std::stop_token stop) {
  const json::Object request{{"key", client_.encode_key({})},
                             {"range_end", client_.encode_end_of({})},
                             {"start_revision", std::to_string(seen_ + 1)}};
  const auto transfer = client_.begin("watch", json::Object{{"create_request", request.text()}}.text());
  if (co_await transfer->status(stop, Clock::now() + 5s) != 200) co_return;
  for (std::string input;;) {
    const auto part = co_await transfer->read(stop);
    if (!part || part->empty() || stop.stop_requested()) co_return;
    size_t start = 0;
    size_t end = input.size();
    input += *part;
    for (; (end = input.find('\n', end)) != std::string::npos; start = ++end) {
      if (!take(std::string_view(input).substr(start, end - start))) co_return;
    }
    input.erase(0, start);
  }
}

/// A line has whole commits, so no reader sees part of one. False if the stream is over.
bool EtcdMirror::take(std::string_view line) {
  const json::Object result(json::check(line) ? "" : json::get(line, "result"));
  if (result.empty() || result.has("canceled")) return false;
  std::vector<std::pair<Entry, bool>> changes;
  for (const std::string_view event : json::elements(result.get("events"))) {
    const auto& [entry, is_deleted] =
        changes.emplace_back(client_.decode_entry(json::get(event, "kv")), json::get(event, "type") == R"("DELETE")");
    if (is_deleted && entry.key == key::cluster_id) return false;
  }
  std::vector<std::string> keys;
  for (auto& [entry, is_deleted] : changes) {
    seen_ = std::max(seen_, entry.version);
    if (entry.key == version_key) continue;
    const std::string& key = keys.emplace_back(entry.key);
    if (key.starts_with(key::config)) configuration_version_ = entry.version;
    if (is_deleted) {
      entries_.erase(key);
    } else if (covers(key)) {
      entries_.insert_or_assign(key, std::move(entry));
    }
  }
  for (const std::string& key : keys) watchers_.notify(key);
  advanced_.notify();
  return true;
}

Task<bool> EtcdMirror::reach(Version version) {
  for (const Duration patience : {2s, 3s}) {
    const TimePoint deadline = Clock::now() + patience;
    const Version before = seen_;
    while ((seen_ < version || must_load_) && co_await advanced_.wait(deadline, background_.stopping())) {
    }
    if (seen_ >= version && !must_load_) co_return true;
    // The stream's member may be frozen or cut off, and say nothing of that.
    if (seen_ == before && !must_load_) stream_.request_stop();
  }
  co_return false;
}

Task<bool> EtcdMirror::has_soon(Version version) {
  for (const TimePoint deadline = Clock::now() + 300ms;
       seen_ < version && !fault_ && co_await advanced_.wait(deadline);) {
  }
  co_return seen_ >= version;
}

Task<Result<>> EtcdMirror::sync() {
  if (is_foreign_) co_return fail(state_is_gone());
  const Duration began = uptime();
  const Version seen = seen_;
  const auto page = co_await client_.get(std::string(version_key), background_.stopping());
  if (!page) co_return fail(page.error());

  // It was restored, and the stream to the old one hangs without a word.
  if (page->revision < seen && seen_ >= seen && !std::exchange(must_load_, true)) stream_.request_stop();
  if (!co_await reach(page->entries.empty() ? absent : page->entries[0].version))
    co_return fail(ErrorCode::unavailable, "etcd is out of reach", "its changes do not arrive");
  last_contact_ = std::max(last_contact_, began);
  co_return Result<>();
}

Task<> EtcdMirror::keep_checking() {
  for (;;) {
    co_await sleep_for(fault_ ? 100ms : 1s, background_.stopping());
    const auto synced = co_await sync();
    if (background_.is_stopping()) co_return;
    if (!synced && !fault_) log::error("etcd.lost", {{"error", synced.error().text()}});
    if (synced && fault_) log::info("etcd.back");
    fault_ = synced ? std::nullopt : std::optional(synced.error());
  }
}

}  // namespace mcphub::store
