#include "daemon/gateway/view.h"

#include <fmt/format.h>
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "common/mcp/questions.h"

namespace mcphub::gateway {
namespace {

constexpr size_t max_instructions = 32U << 10U;
constexpr size_t max_known_versions = 16384;

const Items& items_of(const Server& server, Kind kind) {
  return kind == Kind::tool ? server.directory->tools : server.directory->prompts;
}

/// Whichever tool a user without a credential asks for, the stand-in answers.
std::optional<Route> route_to(const Server& server, Kind kind, const Item* item) {
  if (item == nullptr && kind == Kind::tool && server.directory->is_stand_in) item = server.directory->tools.all.data();
  return item == nullptr ? std::nullopt : std::optional(Route{&server, item});
}

/// The greatest length to which the texts can be cut and still fit together.
size_t fair_share(std::vector<size_t> sizes, size_t room) {
  std::ranges::sort(sizes);
  for (size_t i = 0; i < sizes.size(); room -= sizes[i++]) {
    if (const size_t share = room / (sizes.size() - i); sizes[i] > share) return share;
  }
  return SIZE_MAX;
}

std::string cut(std::string_view text, size_t most) {
  constexpr std::string_view sign = " [...]";
  if (text.size() <= most) return std::string(text);
  return fmt::format("{}{}", start_of(text, most - std::min(most, sign.size())), sign);
}

}  // namespace

View::View(const Snapshot& snapshot, const identity::Caller& caller, std::string_view scope, std::string_view only)
    : snapshot_(snapshot),
      caller_(caller),
      scope_(scope),
      only_(scope.empty() ? only : scope),
      tool_budget_(caller.tool_budget) {
  const store::v1::Token* found = snapshot.accounts.governing_token(caller.credential);
  const bool has_token = found != nullptr;
  const store::v1::Token& token = has_token ? *found : store::v1::Token::default_instance();
  is_void_ =
      caller.subject.empty() ? !has_token && !caller.credential.empty() : !snapshot.accounts.still_admits(caller);
  if (tool_budget_ == 0) tool_budget_ = token.tool_budget();
  if (tool_budget_ > 0) mode_ = policy::Profile::Mode::automatic;
  size_t count = 0;
  for (const std::string* name : {&token.profile(), &caller.profile}) {
    if (const auto profile = snapshot.profiles.find(*name); profile != snapshot.profiles.end()) {
      profiles_.at(count++) = &profile->second;
      mode_ = profile->second.mode();
    } else if (!name->empty()) {
      is_void_ = true;
    }
  }
  if (tool_budget_ == 0) tool_budget_ = snapshot.settings.tool_budget;
  if (!is_combined()) mode_ = policy::Profile::Mode::all;
}

bool View::is_in_profile(const Route& route) const {
  static const Item none;
  const Item& item = route.item != nullptr ? *route.item : none;
  return !is_void_ && std::ranges::all_of(profiles_, [&](const policy::Profile* profile) {
    if (profile == nullptr || profile->covers(route.server->name(), item.name, item.public_name)) return true;
    return item.is_tool && route.server->directory->is_stand_in &&
           std::ranges::any_of(profile->record().targets(), [&](const std::string& target) {
             return target.starts_with(route.server->name() + "__");
           });
  });
}

bool View::lists_search() const {
  if (mode_ != policy::Profile::Mode::automatic) return mode_ == policy::Profile::Mode::search;
  size_t count = cuts_text() ? 1 : 0;
  for (const auto& [name, common] : snapshot_.servers) {
    const Server& server = common.for_user(caller_.user);
    for (const Item& tool : server.directory->tools.all) {
      count += shows(Route{&server, &tool}) ? 1 : 0;
      if (count > tool_budget_) return true;
    }
  }
  return false;
}

bool View::cuts_text() const {
  return std::ranges::any_of(snapshot_.servers, [&](const auto& entry) {
    return entry.second.spec->settings.max_text > 0 && shows(entry.second.for_user(caller_.user));
  });
}

policy::Attempt View::attempt(const Snapshot& snapshot, const identity::Caller& caller, const Route& route,
                              std::string_view own_uri) {
  policy::Attempt attempt{snapshot.accounts, caller.user, caller.client, route.server->name()};
  attempt.uri = own_uri;
  if (route.item == nullptr) return attempt;
  attempt.kind = route.item->is_tool ? policy::Attempt::tool : policy::Attempt::prompt;
  attempt.name = route.item->name;
  attempt.definition = route.item->definition;
  attempt.public_name = route.item->public_name;
  attempt.place = route.item->place;
  attempt.risk = route.server->risk_of(*route.item);
  return attempt;
}

policy::Decision View::decide(const Server& server, policy::Rules rules, const policy::Attempt& attempt) {
  // Whoever is allowed any of its tools has to learn how to get them.
  const bool lets_in = server.directory->is_stand_in && attempt.kind == policy::Attempt::tool &&
                       std::ranges::any_of(rules, [&](const policy::Rule* rule) {
                         return rule->kind == policy::Rule::allow && rule->excuses(attempt) == nullptr;
                       });
  return policy::decide(rules, lets_in ? store::ServerSettings::Default::allow : server.spec->settings.default_decision,
                        attempt);
}

bool View::shows(const Route& route, std::string_view own_uri) const {
  if (route.item != nullptr && !route.server->directory->serves(*route.item)) return false;
  return (only_.empty() || route.server->name() == only_) && is_in_profile(route) &&
         decide(*route.server, attempt(route, own_uri)).effect != policy::Decision::deny;
}

bool View::shows(const Server& server) const {
  auto is_shown = [&](const Item& item) { return shows(Route{&server, &item}); };
  return std::ranges::any_of(server.directory->tools.all, is_shown) || shows(Route{&server}) ||
         std::ranges::any_of(server.directory->prompts.all, is_shown);
}

bool View::hides_output_schema(const Route& route) const {
  return !policy::rules_for(route.server->rules->redactions, policy::Rule::redact, attempt(route)).empty();
}

std::vector<const Server*> View::servers() const {
  std::vector<const Server*> shown;
  if (const Server* only = server(only_)) shown.push_back(only);
  if (!only_.empty()) return shown;
  for (const auto& [name, server] : snapshot_.servers) {
    if (const Server& own = server.for_user(caller_.user); shows(own)) shown.push_back(&own);
  }
  return shown;
}

const Server* View::server(std::string_view name) const {
  auto found = snapshot_.servers.find(name);
  const Server* own = found == snapshot_.servers.end() ? nullptr : &found->second.for_user(caller_.user);
  return own != nullptr && shows(*own) ? own : nullptr;
}

std::vector<Route> View::items(Kind kind) const {
  std::vector<Route> routes;
  for (const Server* server : servers()) {
    const bool is_whole = shows_whole(*server);
    for (const Item& item : items_of(*server, kind).all) {
      if (is_whole ? !server->directory->serves(item) : !shows(Route{server, &item})) continue;
      const auto named = is_combined() ? find(kind, item.public_name) : std::nullopt;
      if (!is_combined() || (named && named->item == &item)) routes.push_back({server, &item});
    }
  }
  return routes;
}

std::optional<Route> View::find(Kind kind, std::string_view name) const {
  if (is_combined()) {
    const Snapshot::Routes& routes = kind == Kind::tool ? snapshot_.tools : snapshot_.prompts;
    auto found = routes.find(name);
    return found == routes.end() ? find_personal(kind, name) : std::optional(found->second);
  }
  auto only = snapshot_.servers.find(scope_);
  if (only == snapshot_.servers.end()) return std::nullopt;
  const Server& server = only->second.for_user(caller_.user);
  return route_to(server, kind, items_of(server, kind).find(name));
}

std::optional<Route> View::find_personal(Kind kind, std::string_view name) const {
  // A long server's name is cut in a public one, so several may begin like it.
  const std::string_view start = name.substr(0, std::min(name.find("__"), size_t{16}));
  for (auto at = snapshot_.servers.lower_bound(start); at != snapshot_.servers.end() && at->first.starts_with(start);
       ++at) {
    if (!at->second.spec->is_personal()) continue;
    const Server& server = at->second.for_user(caller_.user);
    const Items& items = items_of(server, kind);
    const bool is_whole = name.starts_with(at->first + "__");
    const Item* item = is_whole ? items.find(name.substr(at->first.size() + 2)) : nullptr;
    if (item == nullptr || item->public_name != name) {
      const auto found = std::ranges::find(items.all, name, &Item::public_name);
      item = found == items.all.end() ? nullptr : &*found;
    }
    if (item != nullptr || is_whole) return route_to(server, kind, item);
  }
  return std::nullopt;
}

bool View::shows_whole(const Server& server) const {
  const policy::Attempt any = attempt({&server});
  return (only_.empty() || server.name() == only_) && !is_void_ &&
         std::ranges::all_of(profiles_,
                             [&](const policy::Profile* profile) {
                               return profile == nullptr || profile->covers_whole(server.name());
                             }) &&
         server.spec->settings.default_decision != store::ServerSettings::Default::deny &&
         std::ranges::all_of(server.rules->hiding, [&](const policy::Rule* rule) { return rule->excuses(any); });
}

Versions View::versions() const {
  auto& known = snapshot_.known_versions;
  if (known.size() >= max_known_versions) known.clear();
  const auto [entry, is_new] = known.try_emplace(fmt::format("{} {} {} {} {} {} {} {} {}", json::quote(caller_.user),
                                                             json::quote(caller_.client), json::quote(only_),
                                                             fmt::ptr(profiles_[0]), fmt::ptr(profiles_[1]), is_void_,
                                                             is_combined(), std::to_underlying(mode_), tool_budget_));
  if (is_new) entry->second = work_out_versions();
  return entry->second;
}

Versions View::work_out_versions() const {
  const bool searches = lists_search();
  size_t tools = (searches ? 2 : 0) + (cuts_text() ? 1 : 0);
  size_t prompts = 0;
  size_t resources = 0;
  auto number = [](const std::string& hash) { return hash.empty() ? 0 : std::hash<std::string>()(hash); };
  auto version_of = [&](const Server& server, const Items& items) {
    size_t sum = 0;
    const bool is_whole = shows_whole(server);
    bool has_any = is_whole;
    for (size_t at = 0; !is_whole && at < items.all.size(); ++at) {
      const Route route{&server, &items.all[at]};
      if (!server.directory->serves(*route.item)) continue;
      const bool is_shown = shows(route);
      has_any = has_any || is_shown;
      if (!is_shown) sum -= number(route.item->public_name);
      if (is_shown && route.item->is_tool && hides_output_schema(route)) sum += number(route.item->public_name);
    }
    return has_any ? sum + number(items.hash) : 0;
  };
  for (const Server* server : servers()) {
    const size_t of_tools = version_of(*server, server->directory->tools);
    tools += searches && of_tools != 0 ? number(server->name()) : of_tools;
    prompts += version_of(*server, server->directory->prompts);
    if (server->spec->record.stopped() || !server->directory->has_resources || !shows(Route{server})) continue;
    resources += number(server->directory->resources_hash);
    for (const policy::Rule* rule : server->rules->for_resources) {
      if (rule->excuses(attempt({server})) == nullptr) resources += number(rule->id());
    }
  }
  return {std::to_string(tools), std::to_string(prompts), std::to_string(resources)};
}

json::Object View::capabilities() const {
  // A session's capabilities are fixed, and where servers are combined one that has more may be installed any time.
  const Server* only = server(scope_);
  const bool is_open_ended = only == nullptr || !only->directory->revision;
  auto offer = [&](std::string_view name, std::string_view value) {
    return std::pair(name, is_open_ended || only->directory->offers(name) ? value : "");
  };
  const bool updates =
      is_open_ended || json::get_at(only->directory->capabilities, {"resources", "subscribe"}) == "true";
  json::Object all{offer("tools", R"({"listChanged":true})"), offer("prompts", R"({"listChanged":true})"),
                   offer("resources", updates ? R"({"subscribe":true,"listChanged":true})" : R"({"listChanged":true})"),
                   offer("completions", "{}"), offer("logging", "{}")};

  json::Object extensions;
  for (const Server* server : servers()) {
    const Directory& directory = *server->directory;
    if (directory.revision != mcp::modern && directory.offers("tasks"))
      all.set("tasks", R"({"list":{},"cancel":{},"requests":{"tools":{"call":{}}}})");
    if (directory.revision == mcp::modern && mcp::has_extension(directory.capabilities, mcp::extension::tasks))
      extensions.set(mcp::extension::tasks, "{}");
    if (mcp::has_extension(directory.capabilities, mcp::extension::apps)) extensions.set(mcp::extension::apps, "{}");
  }
  if (!extensions.empty()) all.set("extensions", extensions.text());
  return all;
}

std::string View::instructions() const {
  if (lists_search())
    return json::quote(
        "This hub has more tools than it lists. Look for one with find_tools before you conclude that something cannot "
        "be done.");
  std::vector<std::pair<std::string, std::string_view>> parts;
  std::vector<size_t> sizes;
  size_t room = max_instructions;
  for (const Server* server : servers()) {
    const std::string& text = server->directory->instructions;
    std::string heading;
    if (is_combined())
      heading = fmt::format("{0}# {1}\nIts tools and prompts are named {1}__NAME here.\n\n",
                            parts.empty() ? "" : "\n\n", server->name());
    // Half of the room is kept for what the servers have to say.
    if (text.empty() || room < max_instructions / 2) continue;
    room -= heading.size();
    sizes.push_back(text.size());
    parts.emplace_back(std::move(heading), text);
  }
  const size_t share = fair_share(std::move(sizes), room);
  std::string all;
  for (const auto& [heading, text] : parts) all += heading + cut(text, share);
  return all.empty() ? "" : json::quote(all);
}

mcp::Reply listing(std::string_view key, std::string items) {
  mcp::Reply reply;
  reply.body.set(key, std::move(items));
  reply.body.set("ttlMs", "0");
  reply.body.set("cacheScope", R"("private")");
  return reply;
}

}  // namespace mcphub::gateway
