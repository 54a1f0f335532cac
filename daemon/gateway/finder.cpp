#include "daemon/gateway/finder.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/listeners.h"
#include "common/base/text.h"

namespace mcphub::gateway {
namespace {

constexpr size_t max_callers_remembered = 256;

}  // namespace

Task<> Finder::prepare(std::shared_ptr<const Snapshot> snapshot) {
  while (is_building_) co_await built_.wait();
  if (snapshot_.lock() == snapshot) co_return;
  is_building_ = true;
  Finally done([&] {
    is_building_ = false;
    built_.notify();
  });
  co_await run_blocking([&] {
    std::erase_if(shelves_, [](const auto& entry) { return entry.first.expired(); });
    std::vector<std::shared_ptr<const ranking::Shelf>> wanted;
    routes_.clear();
    auto add = [&](const Server& server) {
      for (const Item& tool : server.directory->tools.all) routes_.push_back({&server, &tool});
      auto& shelf = shelves_[server.directory];
      if (!shelf) {
        auto filled = std::make_shared<ranking::Shelf>();
        for (const Item& tool : server.directory->tools.all)
          filled->add(server.name(), tool.name, tool.definition, tool.risk == mcp::Risk::read);
        shelf = std::move(filled);
      }
      wanted.push_back(shelf);
    };
    for (const auto& [name, server] : snapshot->servers) {
      add(server);
      for (const auto& [user, own] : server.of_users) add(*own);
    }
    if (!index_ || wanted != indexed_) index_.emplace(indexed_ = std::move(wanted));
  });
  shown_.clear();
  snapshot_ = snapshot;
}

const std::vector<uint8_t>& Finder::shown_to(const Call& call) {
  const identity::Caller& caller = call.caller;
  if (shown_.size() > max_callers_remembered) shown_.clear();
  auto [entry, is_new] =
      shown_.try_emplace(fmt::format("{}/{}/{}/{}", caller.user, caller.client, caller.profile, caller.credential));
  if (!is_new) return entry->second;
  const View view(*call.snapshot, caller, {});
  entry->second.reserve(routes_.size());
  const Server* last = nullptr;
  bool is_own = false;
  for (const Route& route : routes_) {
    if (std::exchange(last, route.server) != route.server)
      is_own = &call.snapshot->servers.at(last->name()).for_user(caller.user) == last;
    entry->second.push_back(is_own && view.shows(route) ? 1 : 0);
  }
  return entry->second;
}

Task<std::vector<Route>> Finder::find(const Call& call, std::string request, std::string server, size_t most) {
  std::vector<Route> found;
  if (trim(request).empty()) {
    found = View(*call.snapshot, call.caller, {}, server).items(Kind::tool);
  } else {
    co_await prepare(call.snapshot);
    std::vector<uint8_t> shown = shown_to(call);
    for (size_t number = 0; !server.empty() && number < shown.size(); ++number) {
      if (routes_[number].server->name() != server) shown[number] = 0;
    }
    // Whoever gives a tool's whole name means that tool.
    const View view(*call.snapshot, call.caller, {}, server);
    if (const auto named = view.find(Kind::tool, trim(request)); named && view.shows(*named)) found.push_back(*named);
    for (const uint32_t number : index_->search(request, shown, most)) {
      if (found.empty() || found[0].item != routes_[number].item) found.push_back(routes_[number]);
    }
  }
  found.resize(std::min(found.size(), most));
  co_return found;
}

}  // namespace mcphub::gateway
