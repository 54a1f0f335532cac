#include "daemon/cluster/membership.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include "common/base/crypto.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "mcphub/version.h"

namespace mcphub::cluster {
namespace {

/// Where this home was, and the last two leases that it asked to hold there.
const std::string own_leases_key = store::key::own_node + "leases";

constexpr std::chrono::seconds longest_renewal_pause = 2s;

/// The same only for the very directory, within one boot. Whoever has claimed it there knows that the last hub is dead.
std::string place_of(const Home& home) {
  struct stat facts{};
  const auto boot = read_file("/proc/sys/kernel/random/boot_id");
  if (!boot || stat(home.root().c_str(), &facts) != 0) return hex(random_bytes(8));
  return fmt::format("{}:{}:{}", trim(*boot), facts.st_dev, facts.st_ino);
}

/// A tenth is left for clocks that run at other rates.
Duration end_of_lease(Duration asked, Duration life) {
  return asked + life * 9 / 10;
}

}  // namespace

Task<Result<>> Membership::join(std::string name, std::string address, const Home& home) {
  place_ = place_of(home);
  own_.set_id(id());
  own_.set_name(std::move(name));
  own_.set_address(std::move(address));
  own_.set_version(version);
  for (const std::string* prefix : {&store::key::nodes, &store::key::node_leases})
    watches_.push_back(store_.watch(*prefix, [this](const std::string&) { read_members(); }));
  read_members();
  auto done = co_await enrol();
  // The lease of the hub that died here may have ended just then.
  if (!done && done.error().code == ErrorCode::conflict) done = co_await enrol();
  if (done) background_.spawn(keep_lease());
  co_return done;
}

Task<> Membership::leave() {
  watches_.clear();
  co_await background_.stop();
  lease_end_ = {};
  if (own_.lease() != 0) co_await store_.shared().revoke(own_.lease());
}

std::chrono::seconds Membership::wanted_life() const {
  return std::chrono::ceil<std::chrono::seconds>(snapshots_.current()->settings.node_lease);
}

Error Membership::displaced() {
  is_displaced_ = true;
  return {ErrorCode::failed, fmt::format("the node '{}' is running with this one's id", name_of(id())),
          "one's home is a copy of the other's", "start a new node in an empty home"};
}

/// Its holder may be serving for as long as it lasts, even one that is cut off. Fails if it is being renewed.
Task<Result<>> Membership::outwait(store::EtcdStore::Lease lease) {
  log::info("cluster.waiting", {{"for", "the end of this node's earlier lease"}});
  for (const TimePoint began = Clock::now(); store_.shared().mirror().find(store::key::node_leases + id()) != nullptr;
       co_await sleep_for(100ms)) {
    const auto age = co_await store_.shared().age_of(lease);
    if (!age) co_return fail(age.error());
    if (*age && Clock::now() - began > **age + 1s) co_return fail(displaced());
  }
  co_return Result<>();
}

Task<Result<>> Membership::enrol() {
  const std::string lease_key = store::key::node_leases + id();
  auto held = co_await store_.get(lease_key);
  const auto known = held ? co_await store_.get(own_leases_key) : fail(held.error());
  if (!known) co_return fail(known.error());
  const std::string holder = held->value_or(store::Entry()).value;
  const auto own = split(known->value_or(store::Entry()).value, ' ');
  if (*held && (std::ranges::count(own, place_) == 0 || std::ranges::count(own, holder) == 0)) {
    if (own_.lease() != 0) co_return fail(displaced());
    if (auto ended = co_await outwait(store::etcd_number(holder)); !ended) co_return ended;
    held->reset();
  }
  is_displaced_ = false;

  const Duration asked = uptime();
  const auto life = wanted_life();
  const auto lease = co_await store_.shared().grant(life, background_.stopping());
  if (!lease) co_return fail(lease.error());
  own_.set_lease(*lease);
  life_ = {};
  lease_end_ = std::min(lease_end_, end_of_lease(asked, life));
  auto done = co_await store_.commit({.puts = {{own_leases_key, fmt::format("{} {} {}", place_, *lease, holder)}}});
  if (done)
    done = co_await store_.shared().commit(
        {.conditions = {{lease_key, *held ? (*held)->version : store::absent}},
         .puts = {{lease_key, std::to_string(*lease)}, {store::key::nodes + id(), own_.SerializeAsString()}}},
        lease_key, *lease);
  // While it had no lease, its instances may have been given other homes.
  auto synced = done ? co_await store_.shared().mirror().sync() : fail(done.error());
  if (!synced) co_return synced;
  life_ = life;
  lease_end_ = end_of_lease(asked, life);
  log::info("cluster.joined", {{"node", own_.name()}, {"id", id()}, {"address", own_.address()}});
  co_return Result<>();
}

Task<Result<>> Membership::renew() {
  const Duration asked = uptime();
  const auto renewed = co_await store_.shared().renew(own_.lease(), background_.stopping());
  if (!renewed) co_return fail(renewed.error());
  const store::Entry* held = store_.shared().mirror().find(store::key::node_leases + id());
  const bool is_own = *renewed && held != nullptr && held->value == std::to_string(own_.lease()) && life_ > 0s;
  lease_end_ = is_own ? end_of_lease(asked, life_) : Duration();
  co_return is_own&& life_ == wanted_life() ? Result<>() : co_await enrol();
}

Task<> Membership::keep_lease() {
  for (bool has_failed = false;;) {
    co_await sleep_for(has_failed ? 200ms : std::min<Duration>(Duration(life_) / 6, longest_renewal_pause),
                       background_.stopping());
    if (background_.is_stopping()) co_return;
    const auto renewed = co_await renew();
    if (!std::exchange(has_failed, !renewed) && !renewed)
      log::warn("cluster.lease", {{"error", renewed.error().text()}});
  }
}

void Membership::read_members() {
  const store::EtcdMirror& mirror = store_.shared().mirror();
  const auto before = std::exchange(members_, {});
  for (const store::Entry& entry : mirror.under(store::key::nodes)) {
    const auto record = store::decode<store::v1::Node>(entry);
    if (!record) continue;
    const auto was = before.find(record->id());
    members_[record->id()] = {
        *record, mirror.find(store::key::node_leases + record->id()) != nullptr,
        was == before.end() || was->second.record.lease() != record->lease() || was->second.is_reachable};
  }
  changes.notify();
}

void Membership::note_reachable(const std::string& node, bool is_reachable) {
  const auto member = members_.find(node);
  if (node == id() || member == members_.end() ||
      std::exchange(member->second.is_reachable, is_reachable) == is_reachable)
    return;
  log::info(is_reachable ? "cluster.reachable" : "cluster.unreachable", {{"node", name_of(node)}});
  changes.notify();
}

std::vector<std::string> Membership::live_others() const {
  std::vector<std::string> nodes;
  for (const auto& [node, member] : members_) {
    if (node != id() && member.is_live()) nodes.push_back(node);
  }
  return nodes;
}

std::string Membership::choose(std::string_view subject, const std::string& except) const {
  std::pair<std::string, std::string> best{{}, id()};
  for (const auto& [node, member] : members_) {
    if (node != except && is_live(node)) best = std::max(best, {sha256(node + std::string(subject)), node});
  }
  return best.second;
}

}  // namespace mcphub::cluster
