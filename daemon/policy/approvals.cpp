#include "daemon/policy/approvals.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "daemon/store/records.h"

namespace mcphub::policy {

std::vector<Groups> approvers_of(const QueuedCall& request) {
  std::vector<Groups> approvers;
  for (const auto& groups : request.approvers()) approvers.emplace_back(groups.any().begin(), groups.any().end());
  return approvers;
}

Approvals::Approvals(store::Store& store)
    : store_(store), subscription_(store.watch(store::key::approvals, [this](const std::string&) { note_change(); })) {}

void Approvals::note_change() {
  ++version_;
  changed.notify();
}

std::string Approvals::key_of(const std::string& user, const std::string& fingerprint) {
  return store::key::approvals + user + "/" + hex(fingerprint);
}

Task<Result<std::optional<QueuedCall>>> Approvals::collect(std::string key, bool withdraw) {
  for (;;) {
    auto entry = co_await store_.get(key);
    if (!entry) co_return fail(entry.error());
    if (!*entry) co_return std::nullopt;
    auto request = store::decode<QueuedCall>(**entry);
    if (!request) co_return fail(request.error());
    if (request->state() == QueuedCall::PENDING && !withdraw) co_return *request;
    auto taken = co_await store_.commit({.conditions = {{key, (*entry)->version}}, .deletes = {key}});
    if (taken) co_return *request;
    if (taken.error().code != ErrorCode::conflict) co_return fail(taken.error());
  }
}

Task<Result<QueuedCall>> Approvals::enqueue(std::string key, QueuedCall request, Duration life,
                                            std::function<bool(const QueuedCall&)> is_moot) {
  // One at a time, or calls that come together would each count the queue without the others.
  const Subscription turn = co_await enqueuing_.lock();
  for (;;) {
    auto own = co_await store_.scan(store::key::approvals + request.user() + "/");
    if (!own) co_return fail(own.error());
    const auto same = std::ranges::find(*own, key, &store::Entry::key);
    store::Transaction change{.conditions = {{key, same == own->end() ? store::absent : same->version}}};
    if (same == own->end() && own->size() >= max_of_a_user) {
      const auto moot = std::ranges::find_if(*own, [&](const store::Entry& entry) {
        const auto other = store::decode<QueuedCall>(entry);
        return other && other->state() == QueuedCall::PENDING && is_moot(*other);
      });
      if (moot == own->end())
        co_return fail(ErrorCode::failed, fmt::format("{} calls of this user are in the queue already", max_of_a_user));
      change.conditions.push_back({moot->key, moot->version});
      change.deletes.push_back(moot->key);
    }
    if (same != own->end()) {
      auto queued = store::decode<QueuedCall>(*same);
      // If the rules now name other approvers, it is asked of those.
      if (queued && (queued->state() != QueuedCall::PENDING || approvers_of(*queued) == approvers_of(request)))
        co_return *queued;
    }
    request.set_id(hex(random_bytes(5)));
    request.set_created_ms(unix_millis());
    request.set_expires_ms(request.created_ms() + life.count());
    change.puts.push_back({key, request.SerializeAsString(), life});
    auto done = co_await store_.commit(std::move(change));
    if (done) co_return request;
    if (done.error().code != ErrorCode::conflict) co_return fail(done.error());
  }
}

Task<Result<std::vector<QueuedCall>>> Approvals::pending() {
  auto all = co_await store::read_all<QueuedCall>(store_, store::key::approvals);
  if (!all) co_return all;
  std::erase_if(*all, [](const QueuedCall& request) { return request.state() != QueuedCall::PENDING; });
  std::ranges::sort(*all, {}, &QueuedCall::created_ms);
  co_return all;
}

Task<Result<QueuedCall>> Approvals::answer(std::string id, Duration life, std::function<Result<>(QueuedCall&)> decide) {
  auto entries = co_await store_.scan(store::key::approvals);
  if (!entries) co_return fail(entries.error());
  for (const store::Entry& entry : *entries) {
    auto request = store::decode<QueuedCall>(entry);
    if (!request || request->id() != id) continue;
    if (auto decided = decide(*request); !decided) co_return fail(decided.error());
    request->set_expires_ms(unix_millis() + life.count());
    auto done = co_await store_.commit(
        {.conditions = {{entry.key, entry.version}}, .puts = {{entry.key, request->SerializeAsString(), life}}});
    if (!done) co_return fail(done.error());
    co_return request;
  }
  co_return fail(ErrorCode::not_found, fmt::format("no call waits under the id '{}'", excerpt(id)),
                 "it may have been answered, or have expired", "mcphub approvals lists those that wait");
}

Subscription Approvals::watch(const std::string& person) {
  const auto entry = watchers_.insert(person);
  on_watchers();
  return {nullptr, [this, entry](void*) {
            watchers_.erase(entry);
            on_watchers();
            note_change();
          }};
}

void Approvals::set_watchers_at(const std::string& node, std::set<std::string> watchers) {
  if (watchers_elsewhere_[node] == watchers) return;
  watchers_elsewhere_[node] = std::move(watchers);
  note_change();
}

bool Approvals::is_watched(const identity::Accounts& accounts, const QueuedCall& request) const {
  const auto approvers = approvers_of(request);
  auto counts = [&](const std::string& person) { return may_approve(accounts, person, request.user(), approvers); };
  return std::ranges::any_of(watchers_, counts) || std::ranges::any_of(watchers_elsewhere_, [&](const auto& node) {
           return std::ranges::any_of(node.second, counts);
         });
}

}  // namespace mcphub::policy
