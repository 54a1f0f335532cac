#include "daemon/supervisor/instance.h"

#include <fmt/format.h>

#include <random>

#include "common/base/log.h"
#include "daemon/upstream/listing.h"

#include "common/base/listeners.h"
#include "common/process/net_grant.h"
#include "daemon/store/servers.h"
#include "daemon/supervisor/launch.h"
#include "daemon/supervisor/sandboxing.h"

namespace mcphub::supervisor {
namespace {

/// Between two listings, however often a server announces changes.
constexpr Duration listing_pause = 100ms;

/// Trying a user's wrong credential again would only get their account locked.
bool needs_its_user(const ServerSpec& spec, const Error& error) {
  return error.code == ErrorCode::needs_login || (error.code == ErrorCode::unauthenticated && !spec.user.empty());
}

double jitter() {
  static std::minstd_rand generator(std::random_device{}());
  return std::uniform_real_distribution<>()(generator);
}

}  // namespace

void Instance::set_policy(Policy policy) {
  policy_ = policy;
  handle(Event::tick);
}

void Instance::restart() {
  last_used_ = Clock::now();
  handle(Event::restart);
}

void Instance::finish() {
  finishing_ = true;
  handle(Event::tick);
}

State Instance::state() const {
  return state_of(life_, policy_);
}

Task<Result<Lease>> Instance::acquire(std::stop_token stop) {
  auto self = shared_from_this();
  const std::string& name = server_->spec->record.name();
  const Error stopped{ErrorCode::unavailable, "it is stopped", {}, "start it with mcphub start " + name};
  // Beyond the start itself: the stop of its forerunner, and a back-off.
  const TimePoint deadline = Clock::now() + server_->spec->settings.start_timeout + 15s;
  const int failed_before = failed_starts_;
  while (!is_serving(life_) || !connection_->is_open()) {
    if (policy_.wanted == Wanted::stopped) co_return fail(stopped);
    if (failed_starts_ != failed_before) co_return fail(error_);
    last_used_ = Clock::now();
    if (life_.phase != Phase::up && life_.phase != Phase::starting && !life_.demanded) handle(Event::demand);
    if (is_crash_looping(life_) && life_.phase != Phase::starting) co_return fail(error_);
    if (!co_await changed_.wait(deadline, stop)) {
      if (stop.stop_requested()) co_return fail(ErrorCode::cancelled, "the call was cancelled");
      co_return fail(ErrorCode::unavailable, "it did not become ready in time");
    }
  }
  co_return Lease(self);
}

Task<> Instance::wait_while_stopping() {
  auto self = shared_from_this();
  while (life_.phase == Phase::stopping || (finishing_ && life_.phase == Phase::up)) co_await changed_.wait();
}

bool Instance::is_busy() const {
  if (leases_ > followers_) return true;
  // A server with one thread reads a cancellation only when it has finished the call.
  return connection_ &&
         (connection_->has_parked_calls() || last_cancelled_call_ > std::max(connection_->last_heard(), life_.since));
}

void Instance::handle(Event event) {
  const State before = state();
  const int restarts_before = life_.restarts;
  if (followers_ > 0) last_used_ = Clock::now();
  if (finishing_ && (life_.phase != Phase::up || !is_busy())) policy_.wanted = Wanted::stopped;
  const Step step = advance(life_, event, policy_,
                            {.now = Clock::now(),
                             .busy = is_busy(),
                             .last_used = last_used_,
                             .last_heard = connection_ ? connection_->last_heard() : TimePoint(),
                             .last_answered_call = last_answered_call_,
                             .jitter = jitter()});
  server_->restarts += std::max(life_.restarts - restarts_before, 0);
  switch (step.action) {
    case Action::none: break;
    case Action::start:
      ending_ = {};
      spawn(live(shared_from_this()));
      break;
    case Action::stop:
    case Action::kill:
      if (life_.reason == StopReason::unhealthy)
        record_failure({ErrorCode::unavailable, "it stopped answering health checks"});
      end_gently_ = step.action == Action::stop;
      ending_.request_stop();
      break;
    case Action::probe: spawn(probe(shared_from_this(), connection_)); break;
  }
  tick_.set(step.next_tick, [this] { handle(Event::tick); });
  changed_.notify();
  if (state() != before) {
    log::info(
        "server.state",
        {{"server", server_->spec->record.name()}, {"user", key_.user}, {"state", name_of(state())}, {"pid", pid()}});
  }
}

void Instance::record_failure(const Error& error) {
  error_ = started_with_->scrub(error);
  if (error.code == ErrorCode::unauthenticated && !started_with_->secrets.empty() && server_->save)
    error_.hint = started_with_->how_to_renew();
  if (is_sandboxed(started_with_->record) && error_.hint.empty() && life_.phase == Phase::starting) {
    const bool has_none = error_.cause.contains("bwrap: ") || error_.cause.contains("mcp-sandbox: could not");
    error_.hint =
        has_none
            ? fmt::format("if no sandbox can be made here, mcphub grant {} --no-sandbox runs it with all your rights",
                          started_with_->record.name())
        : server_->refused.empty()
            ? "it runs in a sandbox, and sees only the paths that --read and --write grant it"
            : "its sandbox refused it a connection; to allow that, use --net " +
                  process::widened(started_with_->record.grants().net(), *server_->refused.begin());
  }
  server_->last_error = started_with_->user.empty() ? error_ : error_.within("for " + key_.user);
  server_->log.append("hub", error_.message);
  log::warn("server.failure",
            {{"server", server_->spec->record.name()}, {"user", key_.user}, {"error", error_.message}});
}

void Instance::await_login(const Error& error) {
  error_ = started_with_->scrub(error);
  if (error.code == ErrorCode::unauthenticated && !started_with_->secrets.empty())
    error_.hint = started_with_->how_to_renew();
  handle(Event::needs_login);
}

void Instance::note_line(std::string_view stream, std::string_view line) {
  constexpr size_t most_refusals = 32;
  const std::string clean = started_with_->scrub(key_blocks_.pass(line));
  server_->log.append(stream, clean);
  const auto destination = stream == "stderr" && is_sandboxed(started_with_->record) && !finishing_
                               ? process::refusal_in(clean)
                               : std::nullopt;
  if (destination && server_->refused.size() < most_refusals && server_->refused.insert(*destination).second &&
      server_->on_refused)
    server_->on_refused(*destination);
}

std::shared_ptr<upstream::Connection> Instance::make_connection(std::vector<upstream::TransportFactory> transports) {
  // A connection reports nothing once `live` has closed it, and `live` keeps this object until then.
  return std::make_shared<upstream::Connection>(
      std::move(transports),
      upstream::Connection::Events{
          .on_list_changed = [this] { refresh_directory(); },
          .on_resources_changed =
              [this] {
                if (server_->on_resources_changed) server_->on_resources_changed(key_);
              },
          .on_unattributed = [this] { server_->unattributed = true; },
          .on_closed =
              [this](const Error& why) {
                if (life_.phase != Phase::up) return;
                record_failure(why);
                handle(Event::crashed);
              },
          .on_log = [this](std::string_view stream, std::string_view line) { note_line(stream, line); }});
}

Task<> Instance::live(std::shared_ptr<Instance> self) {
  const auto spec = self->started_with_ = spec_for(self->server_->spec, self->key_.user);
  const auto bearer =
      self->server_->logins == nullptr ? nullptr : self->server_->logins->bearer_for(spec, self->key_.user);
  const std::stop_token ending = self->ending_.get_token();
  auto find_transports = [&] {
    return transports_for(*spec, self->server_->home, self->key_, self->server_->limits, bearer);
  };
  Placement* placement = self->server_->placement;
  const auto provided = placement == nullptr ? Result<>() : co_await placement->provide(spec, self->key_.user, ending);
  const auto transports = !provided                    ? fail(provided.error())
                          : is_sandboxed(spec->record) ? co_await offload(find_transports)
                                                       : find_transports();
  auto connection = self->connection_ =
      self->make_connection(transports.value_or(std::vector<upstream::TransportFactory>()));

  Result<> opened = transports ? Result<>() : fail(transports.error());

  if (opened && !ending.stop_requested()) {
    opened = co_await connection->open({.expect_legacy = spec->revision && *spec->revision != mcp::modern,
                                        .offer_roots = spec->offers_roots(),
                                        .timeout = spec->settings.start_timeout,
                                        .deadline = Clock::now() + spec->settings.start_timeout,
                                        .stop = ending});
  }
  if (!ending.stop_requested() && opened) {
    self->server_->log.append("hub",
                              fmt::format("started, speaking MCP {}", mcp::name_of(connection->greeting().revision)));
    self->has_listed_ = self->lists_as_stored_ = false;
    self->handle(Event::started);
    self->refresh_directory();
  } else if (!ending.stop_requested() && needs_its_user(*spec, opened.error())) {
    ++self->failed_starts_;
    self->await_login(opened.error());
  } else if (!ending.stop_requested()) {
    ++self->failed_starts_;
    self->record_failure(opened.error());
    self->handle(Event::start_failed);
  }
  while (!ending.stop_requested()) co_await sleep_for(24h, ending);
  co_await connection->close(self->end_gently_);
  self->connection_.reset();
  self->handle(Event::gone);
}

Task<> Instance::probe(std::shared_ptr<Instance> self, std::shared_ptr<upstream::Connection> connection) {
  if (!self->server_->check_lease()) co_return self->handle(Event::probe_answered);
  const auto answered = co_await connection->probe(probe_timeout(self->policy_));
  if (connection != self->connection_) co_return;
  const bool needs_login = !answered && needs_its_user(*self->started_with_, answered.error());
  if (needs_login && !self->is_busy()) co_return self->await_login(answered.error());
  self->handle(answered || needs_login ? Event::probe_answered : Event::probe_missed);
}

void Instance::refresh_directory() {
  listing_is_stale_ = true;
  changed_.notify();
  if (life_.phase == Phase::up && !std::exchange(listing_, true)) spawn(keep_listing(shared_from_this()));
}

Task<> Instance::keep_listing(std::shared_ptr<Instance> self) {
  ServerContext& server = *self->server_;
  for (Duration retry_after{}; self->life_.phase == Phase::up && std::exchange(self->listing_is_stale_, false);) {
    auto connection = self->connection_;
    auto directory =
        co_await upstream::read_directory(*connection, *server.limits, server.spec->settings.start_timeout);
    if (self->finishing_) break;
    if (!directory) directory = fail(self->started_with_->scrub(directory.error()));
    if (directory) self->started_with_->scrub(*directory);
    if (directory) directory->set_roots_offered(server.spec->offers_roots());
    const auto spec = self->started_with_;
    if (directory && !spec->user.empty()) {
      directory->set_release_basis(spec->release_basis());
      directory->set_credential_basis(spec->credential_basis);
    }
    if (directory && server.save) {
      const std::string stored = spec_for(server.spec, spec->user)->listed_digest;
      const bool is_same = !stored.empty() && stored == store::digest_of(*directory);
      self->lists_as_stored_ = is_same && connection == self->connection_;
      if (is_same) self->unrecorded_change_.reset();
      server.listed.notify();
      const auto saved = co_await server.save(spec->user, *directory);
      self->unrecorded_change_ = saved || is_same ? std::nullopt : std::optional(saved.error());
      if (!saved) directory = fail(saved.error());
    }
    const bool failed = !directory;
    const bool needs_login = failed && needs_its_user(*spec, directory.error());
    if (needs_login && connection == self->connection_) self->await_login(directory.error());
    // That an instance ended while it listed says nothing against an earlier listing.
    if (directory || needs_login || connection->is_open() || !server.listings.contains(self->listing_key()))
      server.listings.insert_or_assign(self->listing_key(), std::move(directory));
    self->has_listed_ = connection == self->connection_ || !self->connection_;
    server.listed.notify();
    co_await sleep_for(listing_pause);
    // A listing that failed is tried again, at once if it is asked for.
    retry_after = failed ? std::clamp<Duration>(2 * retry_after, 500ms, 30s) : 0ms;
    for (const TimePoint due = Clock::now() + retry_after;
         failed && self->life_.phase == Phase::up && !self->listing_is_stale_ && co_await self->changed_.wait(due);) {
    }
    self->listing_is_stale_ = self->listing_is_stale_ || failed;
  }
  self->listing_ = false;
}

}  // namespace mcphub::supervisor
