#include "daemon/endpoint/announcer.h"

#include "daemon/gateway/delivery.h"
#include "daemon/gateway/view.h"

namespace mcphub::endpoint {
namespace {

TimePoint expiry_of(const identity::Caller& caller, const identity::Accounts& accounts) {
  if (caller.expires_ms != 0) return Clock::now() + Duration(caller.expires_ms - unix_millis() + 1);
  auto token = accounts.tokens.find(caller.credential);
  if (token == accounts.tokens.end() || token->second.expires_ms() == 0) return never;
  return Clock::now() + Duration(token->second.expires_ms() - unix_millis() + 1);
}

bool serves(const supervisor::InstanceKey& instance, const Visit& visit) {
  return (instance.user.empty() || instance.user == visit.caller.user) &&
         (instance.session.empty() || instance.session == gateway::session_of(visit.caller, visit.session));
}

}  // namespace

Announcer::Announcer(gateway::Snapshots& snapshots, gateway::Gateway& gateway)
    : snapshots_(snapshots), gateway_(gateway), on_snapshot_(snapshots.on_change([this](const gateway::Snapshot&) {
        has_news_ = true;
        if (!std::exchange(telling_, true)) spawn(tell_all());
      })) {}

/// Calls go on while thousands of streams are told.
Task<> Announcer::tell_all() {
  for (Pace pace; std::exchange(has_news_, false);) {
    for (const auto& stream : streams_.present()) {
      if (const auto tell = stream.lock()) (*tell)();
      co_await pace.keep();
    }
  }
  telling_ = false;
  told_.notify();
}

Task<> Announcer::close() {
  on_snapshot_.reset();
  closing_.request_stop();
  while (telling_) co_await told_.wait();
}

Task<> Announcer::announce(const Visit& visit, const Interest& interest, Known& known, Mailbox& mailbox,
                           std::stop_token stop) {
  std::stop_source ended;
  auto end = [&] { ended.request_stop(); };
  const std::stop_callback on_stop(stop, end);
  const std::stop_callback on_close(closing_.get_token(), end);
  const std::stop_callback on_disconnect(visit.exchange.disconnected(), end);

  auto goes_on = [&] {
    const identity::Accounts& accounts = snapshots_.current()->accounts;
    return !ended.stop_requested() && !visit.exchange.is_congested() && accounts.still_admits(visit.caller) &&
           expiry_of(visit.caller, accounts) > Clock::now();
  };
  auto tell_if = [&](bool changed, std::string_view method) {
    if (changed) visit.exchange.send_event(mcp::write_message(mcp::Message::notification, {}, method, interest.params));
  };
  auto tell_changes = [&] {
    const Known was = std::exchange(known, gateway::View(*snapshots_.current(), visit.caller, visit.scope).versions());
    tell_if(interest.tools && was.tools != known.tools, "notifications/tools/list_changed");
    tell_if(interest.prompts && was.prompts != known.prompts, "notifications/prompts/list_changed");
    tell_if(interest.resources && was.resources != known.resources, "notifications/resources/list_changed");
  };

  bool is_stale = true;
  const Subscription on_snapshot = streams_.add([&] { goes_on() ? tell_changes() : end(); });
  const Subscription on_resources =
      gateway_.on_resources_changed([&](const std::string& server, const supervisor::InstanceKey& instance) {
        if (!serves(instance, visit) ||
            gateway::View(*snapshots_.current(), visit.caller, visit.scope).server(server) == nullptr)
          return;
        known.resources.clear();
        is_stale = true;
        mailbox.changed.notify();
      });
  visit.exchange.open_stream();
  while (goes_on()) {
    if (std::exchange(is_stale, false)) tell_changes();
    while (!mailbox.empty()) visit.exchange.send_event(mailbox.take());
    co_await mailbox.changed.wait(expiry_of(visit.caller, snapshots_.current()->accounts), ended.get_token());
  }
}

}  // namespace mcphub::endpoint
