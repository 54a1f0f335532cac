#include "daemon/config/plan.h"

#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/net/url.h"
#include "daemon/config/planner.h"
#include "daemon/policy/rule_store.h"
#include "daemon/store/servers.h"
#include "registry/search/client.h"

namespace mcphub::config {
namespace {

std::string turning(std::string_view from, std::string_view to) {
  return fmt::format("{} -> {}", from.empty() ? "(none)" : excerpt(from), to.empty() ? "(none)" : excerpt(to));
}

Error secrets_missing(const std::set<std::string>& names) {
  return {ErrorCode::not_found,
          fmt::format("{} not set: {}", names.size() == 1 ? "a secret is" : "secrets are", fmt::join(names, ", ")),
          {},
          "set each with mcphub secret set NAME, or list it under personal-secrets"};
}

}  // namespace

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

Result<Plan> Planner::run() {
  for (const auto part :
       {&Planner::plan_settings, &Planner::plan_registries, &Planner::plan_secrets, &Planner::plan_people,
        &Planner::plan_profiles, &Planner::plan_servers, &Planner::plan_rules}) {
    if (auto done = (this->*part)(); !done) return fail(done.error());
  }
  if (!missing_.empty()) return refuse(missing_line_, secrets_missing(missing_));
  for (const auto& [at, text] : spellings_) plan_.changes.puts.push_back({at, text});
  return std::move(plan_);
}

std::unexpected<Error> Planner::refuse(size_t line, Error error) const {
  return fail(at_line(said_.file_name, line, std::move(error)));
}

void Planner::step(std::string action, std::string kind, std::string name, const Details& details) {
  v1::ApplyResponse::Step& step = *plan_.report.add_steps();
  step.set_action(std::move(action));
  step.set_kind(std::move(kind));
  step.set_name(std::move(name));
  step.mutable_details()->Add(details.begin(), details.end());
}

void Planner::put(std::string at, const google::protobuf::Message& record) {
  plan_.changes.puts.push_back({std::move(at), record.SerializeAsString()});
}

void Planner::need_secrets(const std::set<std::string>& names, size_t line) {
  for (const std::string& name : names) {
    if (snapshot_.secrets.contains(name) || said_.personal_secrets.contains(name)) continue;
    if (missing_.empty()) missing_line_ = line;
    missing_.insert(name);
  }
}

Result<> Planner::plan_settings() {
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

Result<> Planner::plan_registries() {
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

Result<> Planner::plan_secrets() {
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

Result<> Planner::plan_profiles() {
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

Result<> Planner::plan_rules() {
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

}  // namespace mcphub::config
