// The use of a running instance.

#include "common/base/listeners.h"
#include "daemon/supervisor/instance.h"

namespace mcphub::supervisor {

Lease::Lease(std::shared_ptr<Instance> instance) : instance_(std::move(instance)), connection_(instance_->connection_) {
  ++instance_->leases_;
}

Lease::~Lease() {
  if (!instance_) return;
  --instance_->leases_;
  instance_->last_used_ = Clock::now();
  if (instance_->finishing_) instance_->handle(Event::tick);
}

Task<upstream::Answer> Lease::call(const mcp::Request& request, const mcp::Channel& channel) {
  const store::ServerSettings& settings = instance_->server_->spec->settings;
  if (auto held = instance_->server_->check_lease(); !held)
    co_return std::unexpected(upstream::Failure{held.error(), false});
  if (const auto& why = instance_->unrecorded_change_; why && settings.changes == store::ServerSettings::Changes::hold)
    co_return std::unexpected(
        upstream::Failure{{ErrorCode::failed, "its definitions have changed, and " + why->message}, false});
  // The result of a task comes when the task is done, and nothing says how it goes meanwhile.
  const Duration timeout = request.method == "tasks/result" ? settings.max_time : settings.timeout;
  auto answer = co_await connection_->call(request, channel, {timeout, settings.max_time, settings.input_timeout});
  if (answer) {
    instance_->last_answered_call_ = Clock::now();
    if (instance_->life_.failures > 0) instance_->handle(Event::tick);
  } else if (answer.error().sent && answer.error().error.code == ErrorCode::cancelled) {
    instance_->last_cancelled_call_ = Clock::now();
  }
  co_return answer;
}

Task<upstream::Answer> Lease::follow(const mcp::Request& request, const mcp::Channel& channel,
                                     const upstream::Follower& follower) {
  ++instance_->followers_;
  Finally leave([&] { --instance_->followers_; });
  co_return co_await connection_->follow(request, channel, follower, instance_->server_->spec->settings.timeout);
}

const std::shared_ptr<const ServerSpec>& Lease::spec() const {
  return instance_->started_with_;
}

Task<> Lease::await_listing(TimePoint deadline, std::stop_token stop) {
  while (!has_listed() && co_await instance_->server_->listed.wait(deadline, stop)) {
  }
}

bool Lease::lists_as_stored() const {
  return instance_->lists_as_stored_;
}

Task<> Lease::await_definitions(TimePoint deadline, std::stop_token stop) {
  while (!has_listed() && !lists_as_stored() && co_await instance_->server_->listed.wait(deadline, stop)) {
  }
}

void Lease::list_again() {
  instance_->has_listed_ = false;
  instance_->refresh_directory();
}

const Result<store::v1::Directory>& Lease::listing() const {
  return instance_->server_->listings
      .try_emplace(instance_->listing_key(), fail(ErrorCode::unavailable, "it was replaced while it listed"))
      .first->second;
}

bool Lease::has_listed() const {
  return instance_->has_listed_;
}

}  // namespace mcphub::supervisor
