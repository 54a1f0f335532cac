#include "daemon/endpoint/announcer.h"

#include "daemon/gateway/view.h"

namespace mcphub::endpoint {
namespace {

TimePoint expiry_of(const identity::Caller& caller, const identity::Accounts& accounts) {
  auto token = accounts.tokens.find(caller.credential);
  if (token == accounts.tokens.end() || token->second.expires_ms() == 0) return never;
  return Clock::now() + Duration(token->second.expires_ms() - unix_millis() + 1);
}

}  // namespace

Known Known::of(const gateway::Snapshot& snapshot) {
  return {gateway::View(snapshot).tools_version()};
}

Announcer::Announcer(gateway::Snapshots& snapshots)
    : snapshots_(snapshots),
      subscription_(snapshots.on_change([this](const gateway::Snapshot&) { changed_.notify(); })) {}

Task<> Announcer::announce(const Visit& visit, const Interest& interest, Known& known, std::stop_token stop) {
  std::stop_source ended;
  std::stop_callback on_stop(stop, [&] { ended.request_stop(); });
  std::stop_callback on_disconnect(visit.exchange.disconnected(), [&] { ended.request_stop(); });
  visit.exchange.open_stream();
  while (!closed_ && !ended.stop_requested() && !visit.exchange.is_congested()) {
    const gateway::Snapshot& snapshot = *snapshots_.current();
    if (!snapshot.accounts.still_admits(visit.caller)) break;
    const Known now = Known::of(snapshot);
    if (interest.tools && known.tools != now.tools) {
      visit.exchange.send_event(
          mcp::write_message(mcp::Message::notification, {}, "notifications/tools/list_changed", interest.params));
    }
    known = now;
    co_await changed_.wait(expiry_of(visit.caller, snapshot.accounts), ended.get_token());
  }
}

void Announcer::close() {
  closed_ = true;
  changed_.notify();
}

}  // namespace mcphub::endpoint
