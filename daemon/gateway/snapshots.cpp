// Keeps the current snapshot.

#include <algorithm>

#include "common/base/log.h"
#include "daemon/gateway/snapshot.h"

namespace mcphub::gateway {

/// The store does not report that a rule or a token has expired, though lists change and calls end with that.
void Snapshots::await_expiry() {
  int64_t first = INT64_MAX;
  for (const auto& [id, known] : current_->rules) {
    if (known.rule->stored.expires_ms() != 0) first = std::min(first, known.rule->stored.expires_ms());
  }
  for (const auto& [hash, token] : current_->accounts.tokens) {
    if (token.expires_ms() > unix_millis()) first = std::min(first, token.expires_ms());
  }
  if (first == INT64_MAX) return expiry_.cancel();
  expiry_.set(Clock::now() + std::min<Duration>(Duration(first - unix_millis() + 1), 24h), [this] { note_change(); });
}

Task<Result<>> Snapshots::start() {
  auto snapshot = co_await load_snapshot(store_, vault_, current_);
  if (!snapshot) co_return fail(snapshot.error());
  current_ = std::move(*snapshot);
  await_expiry();
  watch_ = store_.watch(store::key::config, [this](const std::string&) { note_change(); });
  co_return Result<>();
}

Task<> Snapshots::stop() {
  watch_.reset();
  while (building_) co_await built_.wait();
  retry_.cancel();
  expiry_.cancel();
}

void Snapshots::note_change() {
  ++changes_;
  if (!std::exchange(building_, true)) spawn(rebuild());
}

Task<> Snapshots::rebuild() {
  while (changes_built_ < changes_) {
    const uint64_t changes = changes_;
    auto snapshot = co_await load_snapshot(store_, vault_, current_);
    if (snapshot) {
      current_.swap(*snapshot);
      fault_.reset();
      await_expiry();
      listeners_.notify(*current_);
    } else if (changes < changes_) {
      continue;  // It may have read across that newer change.
    } else {
      log::error("snapshot.failed", {{"error", snapshot.error().text()}});
      fault_ = {snapshot.error().within("this hub cannot take up the stored configuration"),
                fault_ ? fault_->since : Clock::now()};
      retry_.set(Clock::now() + 1s, [this] { note_change(); });
    }
    changes_built_ = changes;
    built_.notify();
    // Taking the old one apart is long work too.
    if (snapshot) co_await run_blocking([&] { snapshot->reset(); });
  }
  building_ = false;
  built_.notify();
}

Task<> Snapshots::settled_everywhere() {
  co_await settled();
  if (await_other_nodes) co_await await_other_nodes();
}

Task<> Snapshots::settled() {
  for (const uint64_t changes = changes_; changes_built_ < changes;) co_await built_.wait();
}

}  // namespace mcphub::gateway
