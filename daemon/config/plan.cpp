#include "daemon/config/plan.h"

#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/net/url.h"
#include "daemon/config/writing.h"
#include "daemon/gateway/personal.h"
#include "daemon/policy/rule_store.h"
#include "daemon/store/servers.h"
#include "registry/search/client.h"

namespace mcphub::config {
namespace {

namespace key = store::key;
using Details = std::vector<std::string>;
using Values = std::map<std::string, std::string>;

std::string turning(std::string_view from, std::string_view to) {
  return fmt::format("{} -> {}", from.empty() ? "(none)" : excerpt(from), to.empty() ? "(none)" : excerpt(to));
}

Details differences(const Details& before, const Details& after) {
  Details lines;
  for (const auto& [sign, one, other] : {std::tuple("- ", &before, &after), {"+ ", &after, &before}}) {
    const std::set<std::string> others(other->begin(), other->end());
    for (const std::string& line : *one) {
      if (!others.contains(line)) lines.push_back(sign + line);
    }
  }
  return lines;
}

Details state_lines(const store::v1::Server& server) {
  Details lines(server.stopped() ? 1 : 0, "stopped = true");
  for (const auto& [name, value] : Values(server.settings().begin(), server.settings().end()))
    lines.push_back(fmt::format("settings.{} = {}", name, json::quote(value)));
  return lines;
}

Error secrets_missing(const std::set<std::string>& names) {
  return {ErrorCode::not_found,
          fmt::format("{} not set: {}", names.size() == 1 ? "a secret is" : "secrets are", fmt::join(names, ", ")),
          {},
          "set each with mcphub secret set NAME, or list it under personal-secrets"};
}

class Planner {
 public:
  Planner(const Wish& wish, const Present& present, const identity::Vault& vault)
      : wish_(wish), said_(wish.configuration), present_(present), snapshot_(*present.snapshot), vault_(vault) {}

  Result<Plan> run() {
    for (const auto part :
         {&Planner::plan_settings, &Planner::plan_registries, &Planner::plan_secrets, &Planner::plan_people,
          &Planner::plan_profiles, &Planner::plan_servers, &Planner::plan_rules}) {
      if (auto done = (this->*part)(); !done) return fail(done.error());
    }
    if (!missing_.empty()) return refuse(missing_line_, secrets_missing(missing_));
    for (const auto& [at, text] : spellings_) plan_.changes.puts.push_back({at, text});
    return std::move(plan_);
  }

 private:
  std::unexpected<Error> refuse(size_t line, Error error) const {
    return fail(at_line(said_.file_name, line, std::move(error)));
  }

  void step(std::string action, std::string kind, std::string name, const Details& details = {}) {
    v1::ApplyResponse::Step& step = *plan_.report.add_steps();
    step.set_action(std::move(action));
    step.set_kind(std::move(kind));
    step.set_name(std::move(name));
    step.mutable_details()->Add(details.begin(), details.end());
  }

  void put(std::string at, const google::protobuf::Message& record) {
    plan_.changes.puts.push_back({std::move(at), record.SerializeAsString()});
  }

  void need_secrets(const std::set<std::string>& names, size_t line) {
    for (const std::string& name : names) {
      if (snapshot_.secrets.contains(name) || said_.personal_secrets.contains(name)) continue;
      if (missing_.empty()) missing_line_ = line;
      missing_.insert(name);
    }
  }

  Result<> plan_settings() {
    store::v1::Hub hub = snapshot_.hub;
    const int steps = plan_.report.steps_size();
    for (const auto& [name, was] : present_.configuration.settings) {
      if (!wish_.prune || said_.settings.contains(name)) continue;
      hub.mutable_settings()->erase(name);
      step("remove", "setting", name);
    }
    for (const auto& [name, setting] : said_.settings) {
      const bool is_set = hub.settings().contains(name);
      if (is_set && hub.settings().at(name) == setting.value) continue;
      step(is_set ? "change" : "add", "setting", name,
           {is_set ? turning(hub.settings().at(name), setting.value) : excerpt(setting.value)});
      (*hub.mutable_settings())[name] = setting.value;
    }
    const auto settings = store::read_settings<store::HubSettings>({hub.settings().begin(), hub.settings().end()});
    const auto safe = settings ? store::check_exposure(*settings) : fail(settings.error());
    const auto sign_on = said_.settings.lower_bound("oidc-");
    const size_t line = sign_on == said_.settings.end() ? 1 : sign_on->second.line;
    if (!safe) return refuse(line, safe.error());
    plan_.settings = *settings;
    for (const auto& [secret, setting] : settings->secrets()) {
      if (!snapshot_.settings.secrets().contains(secret))
        need_secrets({secret}, said_.settings.contains(setting) ? said_.settings.at(setting).line : line);
    }
    if (plan_.report.steps_size() > steps) put(key::hub, hub);
    return {};
  }

  Result<> plan_registries() {
    plan_.registry_urls = present_.registry_urls;
    if (!said_.registries) return {};
    for (const auto& [name, url] : present_.registry_urls) {
      if (!wish_.prune || said_.registries->contains(name)) continue;
      plan_.registry_urls.erase(name);
      plan_.changes.deletes.push_back(key::registries + name);
      step("remove", "registry", name);
    }
    for (const auto& [name, url] : *said_.registries) {
      const bool is_there = present_.registry_urls.contains(name);
      const auto filled = with_secrets(url.value, snapshot_, vault_);
      // An export of this hub may name a secret that only another is to be given.
      if (!filled && is_there && present_.configuration.registries->at(name).value == url.value) continue;
      if (!filled) return refuse(url.line, filled.error());
      store::v1::Registry record;
      record.set_name(name);
      record.set_url(filled->empty() ? "" : registry::base_url(*filled));
      if (is_there && present_.registry_urls.at(name) == record.url()) continue;
      plan_.registry_urls[name] = record.url();
      put(key::registries + name, record);
      if (*filled != url.value) spellings_[spelling_key(record.url())] = url.value;
      step(is_there ? "change" : "add", "registry", name,
           {net::parse_url(record.url()).value_or(net::Url{.origin = "the default"}).origin});
    }
    return {};
  }

  Result<> plan_secrets() {
    for (const auto& [name, at] : said_.personal_secrets) {
      const auto present = snapshot_.secrets.find(name);
      if (present != snapshot_.secrets.end() && present->second.personal()) continue;
      if (present != snapshot_.secrets.end())
        return refuse(at.line, {ErrorCode::exists,
                                fmt::format("the secret '{}' has a shared value here", name),
                                {},
                                "to delete that, run mcphub secret personal " + name});
      store::v1::Secret marker;
      marker.set_name(name);
      marker.set_personal(true);
      put(key::secrets + name, marker);
      step("add", "secret", name, {"personal"});
    }
    return {};
  }

  /// The user as they are going to be.
  store::v1::User& user_named(const std::string& name) {
    return users_.try_emplace(name, snapshot_.accounts.new_user(name)).first->second;
  }

  Result<> plan_people() {
    users_ = snapshot_.accounts.users;
    for (const auto& [name, entry] : said_.users) {
      if (name == snapshot_.accounts.owner && !entry.value.admin())
        return refuse(entry.line,
                      {ErrorCode::invalid, fmt::format("'{}' is the hub's owner, and stays an admin", name)});
      store::v1::User& user = user_named(name);
      user.set_admin(entry.value.admin());
      if (user.admin() && !snapshot_.accounts.users.contains(name)) identity::link_subject(user, {}, {});
      if (!entry.value.subject().empty())
        identity::link_subject(user, plan_.settings.oidc_issuer, entry.value.subject());
    }
    for (const auto& [group, members] : said_.groups) {
      for (const std::string& member : members.value) user_named(member);
    }
    std::set<std::pair<std::string, std::string>> subjects;
    for (auto& [name, user] : users_) {
      if (!user.subject().empty() && !subjects.emplace(user.issuer(), user.subject()).second)
        return refuse(said_.users.contains(name) ? said_.users.at(name).line : 1,
                      {ErrorCode::invalid, fmt::format("'{}' has the same subject as another user", name)});
      plan_user(user);
    }
    plan_groups();
    return {};
  }

  void plan_user(store::v1::User& user) {
    std::set<std::string> groups(user.groups().begin(), user.groups().end());
    std::erase_if(groups, [&](const std::string& group) { return wish_.prune || said_.groups.contains(group); });
    for (const auto& [group, members] : said_.groups) {
      if (members.value.contains(user.name())) groups.insert(group);
    }
    user.mutable_groups()->Assign(groups.begin(), groups.end());
    auto facts = [](const store::v1::User& of) {
      return Details{of.admin() ? "admin" : "member", "subject " + json::quote(of.subject())};
    };
    const auto was = snapshot_.accounts.users.find(user.name());
    if (was == snapshot_.accounts.users.end()) {
      step("add", "user", user.name(), user.subject().empty() ? Details{facts(user)[0]} : facts(user));
      if (!user.subject().empty()) plan_.changes.deletes.push_back(identity::removal_key(user));
    } else if (facts(was->second) != facts(user) || was->second.issuer() != user.issuer()) {
      step("change", "user", user.name(), differences(facts(was->second), facts(user)));
      std::ranges::copy(gateway::ended_by_relinking(snapshot_, user), std::back_inserter(plan_.changes.deletes));
    } else if (std::ranges::equal(was->second.groups(), user.groups())) {
      return;
    }
    put(key::users + user.name(), user);
  }

  void plan_groups() {
    const auto& before = present_.configuration.groups;
    for (const auto& [group, members] : before) {
      if (wish_.prune && !said_.groups.contains(group)) step("remove", "group", group);
    }
    for (const auto& [group, members] : said_.groups) {
      const std::set<std::string> was = before.contains(group) ? before.at(group).value : std::set<std::string>();
      if (was != members.value)
        step(was.empty() ? "add" : "change", "group", group,
             differences({was.begin(), was.end()}, {members.value.begin(), members.value.end()}));
    }
  }

  Result<> plan_profiles() {
    for (const auto& [name, profile] : snapshot_.profiles) {
      if (!wish_.prune || said_.profiles.contains(name)) continue;
      for (const auto& [hash, token] : snapshot_.accounts.tokens) {
        if (token.profile() == name)
          return fail(ErrorCode::failed, fmt::format("the profile '{}' is in use, and cannot be pruned", name),
                      fmt::format("the token {} of {} is bound to it", token.client(), token.user()),
                      "give that another with mcphub token edit CLIENT --profile NAME, or revoke it");
      }
      plan_.changes.deletes.push_back(key::profiles + name);
      step("remove", "profile", name);
    }
    auto facts = [](const store::v1::Profile& of) {
      Details lines(of.targets().begin(), of.targets().end());
      if (!of.mode().empty()) lines.push_back("mode " + of.mode());
      return lines;
    };
    for (const auto& [name, profile] : said_.profiles) {
      const bool is_there = snapshot_.profiles.contains(name);
      const Details details = differences(facts(is_there ? snapshot_.profiles.at(name).record() : store::v1::Profile()),
                                          facts(profile.value));
      if (details.empty()) continue;
      put(key::profiles + name, profile.value);
      step(is_there ? "change" : "add", "profile", name, details);
    }
    return {};
  }

  Result<> plan_servers() {
    for (const auto& [name, server] : snapshot_.servers) {
      if (!wish_.prune || said_.servers.contains(name)) continue;
      plan_.to_remove.insert(name);
      step("remove", "server", name);
    }
    for (const auto& [name, entry] : said_.servers) {
      const auto locked = wish_.lock.servers.find(name);
      const install::Pin pin = locked == wish_.lock.servers.end() ? install::Pin() : locked->second.value;
      if (locked != wish_.lock.servers.end() && pin.source != entry.value.origin().source())
        return fail(
            at_line(wish_.lock.file_name, locked->second.line,
                    registry::lock_mismatch({}).within(fmt::format("the entry of '{}' is for another source", name))));
      plan_server(entry, pin);
    }
    return {};
  }

  void plan_server(const At<store::v1::Server>& at, const install::Pin& pin) {
    const store::v1::Server& entry = at.value;
    const std::string& name = entry.name();
    std::set<std::string> hidden;
    const Details shown_lines = lines_of(entry_for(entry, snapshot_, hidden));
    const auto present = snapshot_.servers.find(name);
    const bool is_new = present == snapshot_.servers.end();
    const store::v1::Server was = is_new ? store::v1::Server() : present_.configuration.servers.at(name).value;
    Details details = differences(state_lines(was), state_lines(entry));
    Result<> same_package;
    const bool awaits_check = was.stopped() && !entry.stopped() && !wish_.no_check && !pin.definitions.empty() &&
                              present_.lock.servers.at(name).value.definitions.empty();
    if (!is_new && !awaits_check) {
      const store::v1::Server& record = present->second.spec->record;
      const install::Pin& installed = present_.lock.servers.at(name).value;
      same_package = pin.check_package(installed);
      if (same_package &&
          (lines_of(was) == lines_of(entry) || record.applied() == applied_hash(entry, record, snapshot_))) {
        if (!pin.definitions.empty() && !installed.definitions.empty() && pin.definitions != installed.definitions)
          plan_.report.add_warnings(
              fmt::format("the definitions that are pinned for {} are not those of the lock", name));
        if (details.empty()) return;
        store::v1::Server changed = record;
        *changed.mutable_settings() = entry.settings();
        changed.set_stopped(entry.stopped());
        need_secrets(store::secrets_of(changed), at.line);
        put(key::servers + name, changed);
        return step("change", "server", name, details);
      }
    }

    const Details what_runs = differences(is_new ? Details() : lines_of(was), shown_lines);
    details.insert(details.begin(), what_runs.begin(), what_runs.end());
    if (!same_package) details.push_back("by the lock: " + same_package.error().cause);
    if (!pin.package.empty())
      details.push_back(
          fmt::format("by the lock: {}{}{}", excerpt(pin.package), pin.version.empty() ? "" : " ", pin.version));
    if (!entry.origin().inputs().empty() && !names_its_paths(entry))
      details.emplace_back("it is granted the paths that its inputs name");
    if (awaits_check) details.emplace_back("its definitions are compared with the lock");
    if (entry.has_origin() && pin.package.empty())
      plan_.report.add_warnings(
          fmt::format("{} is not in the lock, so it gets whatever its source has now; mcphub export pins it", name));
    if (!pin.definitions.empty() && (wish_.no_check || entry.stopped()))
      plan_.report.add_warnings(
          fmt::format("{} is not started, so its definitions are not compared with the lock", name));
    std::set<std::string> secrets = store::secrets_of(entry);
    for (const std::string& line : lines_of(entry)) find_secrets(typed(line), secrets);
    need_secrets(secrets, at.line);
    plan_.to_prepare.insert(name);
    const std::string& source = entry.origin().source();
    if (const auto filled = with_secrets(source, snapshot_, vault_); filled && *filled != source)
      spellings_[spelling_key(*filled)] = source;
    step(is_new ? "add" : "change", "server", name, details);
  }

  Result<> plan_rules() {
    std::map<std::string, const At<policy::Rule>*> wanted;
    for (const At<policy::Rule>& rule : said_.rules) {
      const int64_t expires = rule.value.stored.expires_ms();
      if (expires != 0 && expires <= unix_millis()) continue;
      const auto present = snapshot_.rules.find(rule.value.id());
      const policy::Rule& other = wanted.contains(rule.value.id())   ? wanted[rule.value.id()]->value
                                  : present != snapshot_.rules.end() ? *present->second.rule
                                                                     : rule.value;
      if (other.said().text() != rule.value.said().text())
        return refuse(
            rule.line,
            {ErrorCode::exists, "another rule has the id " + other.id(), {}, "write this one a little differently"});
      wanted[rule.value.id()] = &rule;
    }
    size_t count = snapshot_.rules.size();
    for (const At<policy::Rule>& rule : present_.configuration.rules) {
      if (!wish_.prune || wanted.contains(rule.value.id())) continue;
      --count;
      plan_.changes.deletes.push_back(key::rules + rule.value.id());
      step("remove", "rule", rule.value.said().text());
    }
    for (const At<policy::Rule>& rule : said_.rules) {
      const std::string& id = rule.value.id();
      store::v1::StoredRule stored = rule.value.stored;
      const bool is_there = snapshot_.rules.contains(id);
      if (!wanted.contains(id) || wanted[id] != &rule ||
          (is_there && snapshot_.rules.at(id).rule->stored.expires_ms() == stored.expires_ms()))
        continue;
      if (!is_there && ++count > policy::max_rules)
        return refuse(rule.line, {ErrorCode::invalid, fmt::format("a hub has at most {} rules", policy::max_rules)});
      stored.mutable_rule()->set_created(format_time(unix_millis()));
      stored.mutable_rule()->set_created_by(wish_.user);
      put(key::rules + id, stored);
      if (stored.expires_ms() != 0) plan_.changes.puts.back().lifetime = Duration(stored.expires_ms() - unix_millis());
      step(is_there ? "change" : "add", "rule", stored.rule().text(),
           Details(stored.expires_ms() != 0 ? 1 : 0, "until " + stored.rule().expires()));
    }
    return {};
  }

  const Wish& wish_;
  const Configuration& said_;
  const Present& present_;
  const gateway::Snapshot& snapshot_;
  const identity::Vault& vault_;
  Plan plan_;
  std::map<std::string, store::v1::User, std::less<>> users_;
  std::set<std::string> missing_;
  Values spellings_;
  size_t missing_line_ = 0;
};

}  // namespace

Result<Plan> make_plan(const Wish& wish, const Present& present, const identity::Vault& vault) {
  return Planner(wish, present, vault).run();
}

Result<std::string> with_secrets(const std::string& text, const gateway::Snapshot& snapshot,
                                 const identity::Vault& vault) {
  std::set<std::string> missing;
  std::string filled = expand(typed(text), [&](std::string_view placeholder) -> std::optional<std::string> {
    if (!placeholder.starts_with(secret_prefix)) return std::nullopt;
    const std::string name(placeholder.substr(secret_prefix.size()));
    auto value = snapshot.secrets.contains(name) ? vault.reveal(snapshot.secrets.at(name)) : std::nullopt;
    if (!value) missing.insert(name);
    return value;
  });
  if (!missing.empty()) return fail(secrets_missing(missing));
  return filled;
}

std::string applied_hash(const store::v1::Server& entry, const store::v1::Server& record,
                         const gateway::Snapshot& snapshot) {
  std::set<std::string> hidden;
  store::v1::Server exported = entry_for(record, snapshot, hidden);
  // How a source with a secret is spelled is stored only as this is.
  if (entry.origin().source().contains("${secret:")) exported.mutable_origin()->set_source(record.origin().source());
  return sha256(fmt::format("{}\n\n{}", fmt::join(lines_of(entry), "\n"), fmt::join(lines_of(exported), "\n")));
}

}  // namespace mcphub::config
