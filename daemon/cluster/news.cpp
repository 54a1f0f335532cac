#include "daemon/cluster/news.h"

#include "common/base/report.h"

namespace mcphub::cluster {
namespace {

constexpr Duration least_between_news = 50ms;
constexpr Duration most_between_news = 500ms;
/// A node that takes longer to answer counts as frozen or cut off.
constexpr Duration silence_limit = 5s;
constexpr size_t max_waiting_news = 65536;

}  // namespace

News::News(Parts& parts) : parts_(parts) {
  parts.channel.serve<wire::News>(std::bind_front(&News::hear, this));
}

void News::start() {
  Hub& hub = parts_.hub;
  hub.gateway.approvals().on_watchers = [this] { tell([](wire::News&) {}); };
  hub.gateway.limits().on_change = [this](const std::string& rule, const std::string& user, Duration window) {
    tell([&](wire::News& news) {
      wire::News::Charge& charge = *news.add_charges();
      charge.set_rule(rule);
      charge.set_user(user);
      charge.set_window_ms(window.count());
    });
  };
  subscriptions_.push_back(
      hub.supervisor.on_resources_changed([this](const std::string& server, const supervisor::InstanceKey& key) {
        tell([&](wire::News& news) {
          wire::News::ResourceChange& change = *news.add_resource_changes();
          change.set_server(server);
          change.set_user(key.user);
          change.set_session(key.session);
        });
      }));
  subscriptions_.push_back(
      hub.authorizer.steps.add([this](const std::string& state, const Result<oauth::Authorizer::Progress>& progress) {
        tell([&](wire::News& news) {
          wire::News::LoginStep& step = *news.add_login_steps();
          step.set_state(state);
          if (!progress) return step.set_error(pack_error(progress.error()));
          step.set_user(progress->user);
          step.set_server(progress->server);
          step.set_code(progress->code);
          step.set_warning(progress->warning);
        });
      }));
  subscriptions_.push_back(parts_.membership.changes.add([this] { follow_members(); }));
  follow_members();
}

void News::tell_session_end(const std::string& session) {
  tell([&](wire::News& news) { news.add_ended_sessions(session); });
}

void News::tell(const std::function<void(wire::News&)>& add) {
  if (is_hearing_) return;
  for (auto& [node, outbox] : outboxes_) {
    if (++outbox.count <= max_waiting_news) add(outbox.waiting);
    if (outbox.count == 1) outbox.filled.notify();
  }
}

void News::follow_members() {
  for (const auto& [node, member] : parts_.membership.members()) {
    if (node != parts_.membership.id() && member.has_lease && outboxes_.try_emplace(node).second)
      parts_.background.spawn(keep_telling(node));
  }
}

Task<> News::keep_telling(std::string node) {
  const std::stop_token stop = parts_.background.stopping();
  const auto& members = parts_.membership.members();
  policy::Approvals& approvals = parts_.hub.gateway.approvals();
  Outbox& outbox = outboxes_.at(node);
  // One that has only lost etcd may still be serving what was sent to it.
  for (bool answers = true;
       !stop.stop_requested() && members.contains(node) && (answers || members.at(node).has_lease);) {
    wire::News news = std::exchange(outbox.waiting, {});
    outbox.count = 0;
    news.set_node(parts_.membership.id());
    for (const std::string& person : approvals.watchers()) news.add_approval_watchers(person);
    wire::Nothing nothing;
    const int64_t lease = members.at(node).record.lease();
    const TimePoint deadline = Clock::now() + silence_limit;
    answers = (co_await parts_.channel.open(node, news, true)->next(nothing, stop, deadline)).has_value();
    // It may have been started again meanwhile, and it may be this node that was frozen.
    if (members.contains(node) && members.at(node).record.lease() == lease && Clock::now() < deadline + 1s) {
      parts_.membership.note_reachable(node, answers);
      if (!answers && Clock::now() >= deadline) parts_.channel.give_up_on(node);
    } else {
      answers = true;
    }
    if (!answers) approvals.set_watchers_at(node, {});
    co_await sleep_for(least_between_news, stop);
    if (outbox.count == 0) co_await outbox.filled.wait(Clock::now() + most_between_news, stop);
  }
  parts_.channel.give_up_on(node);
  approvals.set_watchers_at(node, {});
  outboxes_.erase(node);
}

Task<Result<>> News::hear(const wire::News& news, Responder& /*responder*/) {
  Hub& hub = parts_.hub;
  is_hearing_ = true;
  const Finally done([this] { is_hearing_ = false; });
  hub.gateway.approvals().set_watchers_at(news.node(),
                                          {news.approval_watchers().begin(), news.approval_watchers().end()});
  policy::Limits& limits = hub.gateway.limits();
  const TimePoint now = Clock::now();
  for (const auto& charge : news.charges())
    charge.window_ms() == 0 ? limits.uncount(charge.rule(), charge.user())
                            : limits.count(charge.rule(), charge.user(), now + Duration(charge.window_ms()), now);
  for (const std::string& session : news.ended_sessions()) hub.supervisor.end_session(session);
  for (const auto& change : news.resource_changes())
    hub.supervisor.note_resources_changed(change.server(), {change.user(), change.session()});
  for (const auto& step : news.login_steps()) {
    Result<oauth::Authorizer::Progress> progress({step.user(), step.server(), step.code(), step.warning()});
    if (auto error = unpack_error(step.error())) progress = fail(std::move(*error));
    hub.authorizer.hear(step.state(), progress);
  }
  co_return Result<>();
}

}  // namespace mcphub::cluster
