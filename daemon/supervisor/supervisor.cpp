#include "daemon/supervisor/supervisor.h"

#include <fmt/format.h>
#include "daemon/store/servers.h"

namespace mcphub::supervisor {
namespace {

Task<> shut_down_runner(std::shared_ptr<ServerRunner> runner) {
  co_await runner->shut_down();
}

}  // namespace

void Supervisor::apply(const std::vector<std::shared_ptr<const ServerSpec>>& servers, Users users,
                       upstream::Limits limits) {
  if (shut_down_) return;
  *limits_ = limits;
  if (!users_ || *users_ != users) users_ = std::make_shared<const Users>(std::move(users));
  auto previous = std::exchange(runners_, {});
  for (const auto& spec : servers) {
    const store::v1::Server& record = spec->record;
    auto& runner = runners_[record.name()];
    if (auto old = previous.find(record.name());
        old != previous.end() && old->second->spec().record.id() == record.id()) {
      runner = previous.extract(old).mapped();
    } else {
      auto trial = trials_.extract(record.id());
      runner = trial ? trial.mapped() : make_runner(record.name());
      runner->adopt(
          [this, name = record.name(), id = record.id()](const std::string& user, store::v1::Directory directory) {
            return store::save_directory(store_, user.empty() ? name : fmt::format("{}/{}", name, user), id,
                                         std::move(directory));
          },
          [this, name = record.name()](const InstanceKey& key) { note_resources_changed(name, key); }, placement_);
    }
    runner->configure(spec, users_);
  }
  std::erase_if(removed_, [](const auto& entry) { return entry.second.expired(); });
  for (const auto& [name, runner] : previous) {
    removed_.emplace(name, runner);
    spawn(shut_down_runner(runner));
  }
}

Task<> Supervisor::await_removal(std::string name) {
  for (const auto& [removed, weak] : std::multimap(removed_)) {
    if (const auto runner = removed == name ? weak.lock() : nullptr) co_await runner->shut_down();
  }
}

std::shared_ptr<ServerRunner> Supervisor::make_runner(const std::string& name) {
  return std::make_shared<ServerRunner>(
      home_, limits_, &logins_, [this, name](const std::string& destination) { refusals.notify(name, destination); });
}

std::shared_ptr<ServerRunner> Supervisor::find(std::string_view name) const {
  auto found = runners_.find(name);
  return found == runners_.end() ? nullptr : found->second;
}

std::shared_ptr<ServerRunner> Supervisor::begin_trial(std::shared_ptr<const ServerSpec> spec) {
  auto runner = trials_[spec->record.id()] = make_runner(spec->record.name());
  runner->configure(std::move(spec), users_);
  return runner;
}

Task<> Supervisor::end_trial(std::shared_ptr<ServerRunner> runner) {
  if (trials_.erase(runner->spec().record.id()) > 0) co_await runner->shut_down();
}

void Supervisor::follow_placement() {
  for (const auto& [name, runner] : runners_) runner->follow_placement();
}

void Supervisor::end_session(const std::string& session) {
  for (const auto& [name, runner] : runners_) runner->end_session(session);
}

Task<> Supervisor::shut_down() {
  shut_down_ = true;
  std::vector<Task<>> stops;
  stops.reserve(runners_.size());
  for (const auto& [name, runner] : runners_) stops.push_back(shut_down_runner(runner));
  co_await run_all(std::move(stops));
}

}  // namespace mcphub::supervisor
