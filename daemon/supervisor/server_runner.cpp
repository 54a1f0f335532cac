#include "daemon/supervisor/server_runner.h"

#include <fmt/format.h>

#include "common/base/log.h"

namespace mcphub::supervisor {
namespace {

using Instances = store::ServerSettings::Instances;

constexpr Duration automatic_idle_stop = 30min;
constexpr Duration listing_idle_stop = 2s;
constexpr size_t max_sessions_of_a_user = 64;

Task<> save_listing(std::shared_ptr<ServerContext> server) {
  // A personal server's has no basis yet, and is made again.
  const auto listing = server->listings.find("");
  if (listing == server->listings.end() || !listing->second) co_return;
  if (auto saved = co_await server->save({}, *listing->second); !saved) server->listings[""] = fail(saved.error());
}

/// Whether an instance that was started with the one has to give way to one with the other.
bool starts_differently(const ServerSpec& was, const ServerSpec& now) {
  return was.record.release() != now.record.release() || was.secrets != now.secrets ||
         was.credential_basis != now.credential_basis || was.settings.oauth != now.settings.oauth ||
         was.settings.max_memory != now.settings.max_memory || was.settings.max_processes != now.settings.max_processes;
}

}  // namespace

ServerRunner::ServerRunner(Home home, std::shared_ptr<const upstream::Limits> limits, Logins* logins,
                           std::function<void(const std::string&)> on_refused)
    : server_(std::make_shared<ServerContext>(std::move(home), std::move(limits), logins)) {
  server_->on_refused = std::move(on_refused);
}

void ServerRunner::configure(std::shared_ptr<const ServerSpec> spec, std::shared_ptr<const Users> users) {
  if (shut_down_ || (spec == server_->spec && users == users_)) return;
  const auto was = std::exchange(server_->spec, std::move(spec));
  const bool regrouped = was && was->instances() != server_->spec->instances();
  const auto users_before = std::exchange(users_, std::move(users));
  // A node of a cluster may hear at once of a user's removal and of their namesake.
  auto is_gone = [&](const std::string& user) {
    return !user.empty() && (!users_->ids.contains(user) || (users_before && users_before->ids.contains(user) &&
                                                             users_before->ids.at(user) != users_->ids.at(user)));
  };
  if (regrouped) server_->unattributed = false;
  retire_if([&](const InstanceKey& key) { return regrouped || !is_here(key) || is_gone(key.user); }, false);
  if (was && starts_differently(*was, *server_->spec)) {
    replace_instances();
  } else if (was && was != server_->spec) {
    replace_instances([&](const InstanceKey& key) {
      return starts_differently(*spec_for(was, key.user), *spec_for(server_->spec, key.user));
    });
  }
  std::erase_if(server_->listings, [&](const auto& entry) { return is_gone(entry.first); });
  if (server_->spec->record.stopped()) {
    for (const auto& instance : outgoing_) instance->set_policy({.wanted = Wanted::stopped});
  }
  apply_policies();
}

void ServerRunner::follow_placement() {
  retire_if([&](const InstanceKey& key) { return !is_here(key); }, false);
  apply_policies();
}

Task<std::shared_ptr<void>> ServerRunner::lend_port() {
  auto self = shared_from_this();
  lent_ = true;
  std::shared_ptr<void> loan(nullptr, [self](void*) {
    self->lent_ = false;
    self->apply_policies();
    self->retired_.notify();
  });
  replace_instances();
  co_await wait_while_stopping();
  co_return loan;
}

void ServerRunner::apply_policies() {
  if (shut_down_ || awaits_port()) return;
  if (const InstanceKey first = key_for({users_->owner}); policy_for(first).wanted == Wanted::running)
    instance_for(first);
  for (const auto& [user, own] : spec().of_users) {
    if (policy_for({user}).wanted == Wanted::running) instance_for({user});
  }
  for (const auto& [key, instance] : instances_) instance->set_policy(policy_for(key));
}

void ServerRunner::replace_instances(const std::function<bool(const InstanceKey&)>& is_outdated) {
  if (!is_outdated) {
    server_->last_error.reset();
    server_->log.append("hub", "its release, a secret or its sandbox has changed");
    server_->refused.clear();
  }
  for (const auto& [key, instance] : std::map(instances_)) {
    if (is_outdated && !is_outdated(key)) continue;
    instances_.erase(key);
    // With another credential a user may have other tools.
    const bool was_wanted =
        !instance->is_down() || (is_outdated && key.session.empty() && spec().of_users.contains(key.user));
    outgoing_.insert(instance);
    instance->finish();
    ++retiring_;
    spawn(await_retirement(shared_from_this(), instance, {}));
    if (was_wanted && !awaits_port()) instance_for(key)->start();
  }
}

void ServerRunner::adopt(ServerContext::Save save, std::function<void(const InstanceKey&)> on_resources_changed,
                         Placement* placement) {
  server_->placement = placement;
  server_->on_resources_changed = std::move(on_resources_changed);
  server_->save = std::move(save);
  spawn(save_listing(server_));
}

InstanceKey ServerRunner::key_for(InstanceKey caller) const {
  if (spec().instances() == Instances::shared) return {};
  if (spec().instances() == Instances::per_user) return {std::move(caller.user)};
  return caller;
}

Policy ServerRunner::policy_for(const InstanceKey& key) const {
  const store::ServerSettings& settings = spec().settings;
  Policy policy{Wanted::on_demand, settings.idle_stop, settings.health_interval, settings.timeout};
  if (settings.idle_stop_is_automatic && (users_->ids.size() > 1 || !key.session.empty()))
    policy.idle_stop = automatic_idle_stop;
  // No session uses the instance that a per-session server starts to be listed.
  const bool only_lists = spec().offers_roots() && key.session.empty();
  const bool always = settings.start == store::ServerSettings::Start::always && !spec().offers_roots();
  if (always) policy.idle_stop.reset();
  if (only_lists) policy.idle_stop = listing_idle_stop;
  // No host can ask for a server that has never listed its tools, so it must not wait to be asked for.
  const bool is_first = spec().is_personal() ? key.session.empty() && spec().of_users.contains(key.user)
                                             : key == key_for({users_->owner});
  if (is_first && ((always && (!spec().is_personal() || key.user == users_->owner)) ||
                   !spec_for(server_->spec, key.user)->is_listed()))
    policy.wanted = Wanted::running;
  if (spec().record.stopped() || !is_here(key)) policy.wanted = Wanted::stopped;
  return policy;
}

std::shared_ptr<Instance> ServerRunner::instance_for(const InstanceKey& key) {
  auto [entry, is_new] = instances_.try_emplace(key);
  if (is_new) {
    entry->second = std::make_shared<Instance>(server_, key);
    entry->second->set_policy(policy_for(key));
  }
  return entry->second;
}

Task<Result<Lease>> ServerRunner::acquire(InstanceKey caller, std::stop_token stop, std::string parked) {
  if (shut_down_) co_return fail(ErrorCode::unavailable, "it was removed, or the hub is stopping");
  for (const auto& instance : outgoing_) {
    if (instance->has_parked(parked)) co_return Lease(instance);
  }
  while (awaits_port() && !shut_down_) {
    if (!co_await retired_.wait(Clock::now() + spec().settings.start_timeout, stop))
      co_return fail(ErrorCode::unavailable, "it is being replaced, and its port is not free yet");
  }
  if (shut_down_) co_return fail(ErrorCode::unavailable, "it was removed, or the hub is stopping");
  const InstanceKey key = key_for(std::move(caller));
  if (!is_here(key)) co_return fail(ErrorCode::unavailable, "its instance belongs on another node");
  if (auto held = server_->check_lease(); !held) co_return fail(held.error());
  if (!key.session.empty() && (!instances_.contains(key) || instances_[key]->is_down())) {
    auto counts = [&](const auto& entry) { return entry.first.user == key.user && !entry.second->is_down(); };
    if (static_cast<size_t>(std::ranges::count_if(instances_, counts)) >= max_sessions_of_a_user) {
      co_return fail(ErrorCode::unavailable,
                     fmt::format("it already runs for {} sessions of this user", max_sessions_of_a_user));
    }
  }
  const auto instance = instance_for(key);
  auto lease = co_await instance->acquire(stop);
  if (lease || !instance->is_finishing() || stop.stop_requested()) co_return lease;
  co_return co_await acquire(key, stop);
}

Task<Result<store::v1::Directory>> ServerRunner::start_and_list(std::string user, std::stop_token stop) {
  auto self = shared_from_this();
  if (Placement* placement = server_->placement) {
    if (auto listed = co_await placement->list_elsewhere(server_->spec, key_for({user}).user, stop))
      co_return std::move(*listed);
  }
  auto lease = co_await acquire({std::move(user)}, stop);
  if (!lease) co_return fail(lease.error());
  if (lease->has_listed() && !lease->listing()) lease->list_again();
  const TimePoint deadline = Clock::now() + 3 * spec().settings.start_timeout + 10s;
  while (!lease->has_listed()) {
    if (!co_await server_->listed.wait(deadline, stop))
      co_return fail(ErrorCode::cancelled, "it did not list its tools");
  }
  co_return lease->listing();
}

void ServerRunner::restart(State least) {
  for (const auto& [key, instance] : instances_) {
    if (instance->state() >= least) instance->restart();
  }
}

void ServerRunner::end_session(const std::string& session) {
  retire_if([&](const InstanceKey& key) { return key.session == session; }, true);
}

void ServerRunner::retire_if(const std::function<bool(const InstanceKey&)>& condition, bool delete_data) {
  std::erase_if(instances_, [&](const auto& entry) {
    if (!condition(entry.first)) return false;
    entry.second->set_policy({.wanted = Wanted::stopped});
    ++retiring_;
    spawn(
        await_retirement(shared_from_this(), entry.second,
                         delete_data ? data_directory(server_->home, spec().record.name(), entry.first) : fs::path()));
    return true;
  });
}

Task<> ServerRunner::await_retirement(std::shared_ptr<ServerRunner> self, std::shared_ptr<Instance> instance,
                                      fs::path doomed_data) {
  co_await instance->wait_while_stopping();
  if (self->outgoing_.erase(instance) > 0) self->apply_policies();
  if (!doomed_data.empty()) {
    auto removed = co_await offload([&] { return remove_tree(doomed_data); });
    if (!removed) log::warn("server.cleanup", {{"error", removed.error().text()}});
  }
  --self->retiring_;
  self->retired_.notify();
}

Task<> ServerRunner::wait_while_stopping() {
  auto self = shared_from_this();
  for (const auto& [key, instance] : std::map(instances_)) co_await instance->wait_while_stopping();
  while (retiring_ > 0) co_await retired_.wait();
}

Task<> ServerRunner::shut_down() {
  shut_down_ = true;
  for (const auto& instance : outgoing_) instance->set_policy({.wanted = Wanted::stopped});
  retire_if([](const InstanceKey&) { return true; }, false);
  server_->log.grown.notify();
  co_await wait_while_stopping();
}

ServerStatus ServerRunner::status(const std::string& user) const {
  ServerStatus status{.state = spec().record.stopped() ? State::stopped : State::idle,
                      .last_error = server_->last_error,
                      .unattributed = server_->unattributed,
                      .refused = server_->refused};
  const auto listing = server_->listings.find(spec().is_personal() ? user : "");
  if (listing != server_->listings.end() && !listing->second && listing->second.error().code != ErrorCode::needs_login)
    status.listing_error = listing->second.error();
  for (const auto& [key, instance] : instances_) {
    // The trouble of another user's instance may lie in their credential.
    const bool is_anothers = spec().is_personal() && !user.empty() && key.user != user;
    if (instance->state() != State::needs_login && (!is_anothers || instance->state() <= State::ready))
      status.state = std::max(status.state, instance->state());
    status.needs_login = status.needs_login || (instance->state() == State::needs_login && key == key_for({user}));
    status.restarts += instance->restarts();
    if (instance->pid() != 0 && (status.pid == 0 || key.user == users_->owner)) status.pid = instance->pid();
    if (!instance->is_down()) status.instances.push_back({key.user, instance->state(), instance->pid()});
  }
  return status;
}

}  // namespace mcphub::supervisor
