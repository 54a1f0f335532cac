#include "daemon/config/present.h"

#include <fmt/ranges.h>
#include <algorithm>
#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "daemon/install/credential_mover.h"
#include "daemon/install/sources.h"
#include "daemon/store/pins.h"
#include "daemon/store/servers.h"
#include "registry/fetch/image.h"

namespace mcphub::config {
namespace {

using install::CredentialMover;

CredentialMover mover_for(const std::string& owner, const gateway::Snapshot& snapshot) {
  return {owner, {}, [&snapshot](const std::string& name) { return snapshot.secrets.contains(name); }};
}

/// Where a template uses a secret, its name says nothing of the text beside that.
std::string hide_in(CredentialMover& mover, std::string_view name, const std::string& text) {
  if (!uses_secret(text)) return mover.value(name, shown(text));
  std::string result;
  size_t done = 0;
  for (size_t at = 0; (at = text.find("${secret:", done)) != std::string::npos;) {
    result += mover.value({}, shown(text.substr(done, at - done)));
    done = text.find('}', at) + 1;
    result += text.substr(at, done - at);
  }
  return result + mover.value({}, shown(text.substr(done)));
}

void hide_words(CredentialMover& mover, google::protobuf::RepeatedPtrField<std::string>& words, bool has_program) {
  std::vector<std::string> plain(has_program ? 0 : 1);
  for (const std::string& word : words) plain.push_back(uses_secret(word) ? "" : shown(word));
  const std::vector<std::string> hidden = mover.command(plain);
  for (int at = 0; at < words.size(); ++at)
    words[at] = uses_secret(words[at]) ? hide_in(mover, {}, words[at]) : hidden[at + (has_program ? 0 : 1)];
}

void hide_variables(CredentialMover& mover, google::protobuf::Map<std::string, std::string>& variables) {
  // In order, for that decides which secret gets which name.
  for (const auto& [name, value] : std::map<std::string, std::string>(variables.begin(), variables.end()))
    variables[name] = hide_in(mover, name, value);
}

/// After an update the source still has the version that was asked for at first.
std::string present_source(const store::v1::Server& record) {
  std::string source(trim(record.origin().source()));
  if (!record.has_previous() || source.starts_with('/') || source.contains("://")) return source;
  if (source.starts_with("oci:")) return "oci:" + registry::image_reference(record.package());
  const size_t cut = source.find_last_of("@=");
  const bool is_listed = !record.origin().registry().empty() && record.origin().registry() != registry::catalog_source;
  const std::string& version = is_listed ? record.origin().manifest_version() : record.package().version();
  const bool is_exact = cut != std::string::npos && is_made_of(source.substr(cut + 1), ".+-") &&
                        source.find('.', cut) != std::string::npos && source.find_first_of("<>~!") == std::string::npos;
  return is_exact && !version.empty() ? source.substr(0, cut + 1) + version : source;
}

void read_shared(const gateway::Snapshot& snapshot, Configuration& into) {
  for (const auto& [key, value] : snapshot.hub.settings()) {
    if (!is_of_the_machine(key)) into.settings[key] = {value};
  }
  for (const auto& [name, user] : snapshot.accounts.users) {
    if (name != snapshot.accounts.owner) into.users[name] = {user};
    if (name != snapshot.accounts.owner && user.issuer() != snapshot.accounts.issuer)
      into.users[name].value.clear_subject();
    for (const std::string& group : user.groups()) into.groups[group].value.insert(name);
  }
  for (const auto& [name, profile] : snapshot.profiles) into.profiles[name] = {profile.record()};
  std::map<std::pair<std::string, std::string>, const policy::Rule*> in_order;
  for (const auto& [id, known] : snapshot.rules) {
    if (known.rule->kind != policy::Rule::consent)
      in_order[{known.rule->said().target(), known.rule->said().text() + id}] = known.rule.get();
  }
  for (const auto& [order, rule] : in_order) into.rules.push_back({*rule});
}

}  // namespace

bool Present::still_holds(const gateway::Snapshot& later) const {
  auto are_alike = [](const auto& before, const auto& after, auto essence) {
    return std::ranges::equal(before, after, [&](const auto& one, const auto& other) {
      return one.first == other.first && essence(one.second) == essence(other.second);
    });
  };
  // The text form has its maps in order.
  return snapshot->hub.DebugString() == later.hub.DebugString() &&
         are_alike(snapshot->accounts.users, later.accounts.users,
                   [](const auto& user) { return user.SerializeAsString(); }) &&
         are_alike(snapshot->secrets, later.secrets, [](const auto& secret) { return secret.personal(); }) &&
         are_alike(snapshot->profiles, later.profiles,
                   [](const auto& profile) { return profile.record().SerializeAsString(); }) &&
         are_alike(snapshot->rules, later.rules, [](const auto& rule) { return rule.version; }) &&
         are_alike(snapshot->servers, later.servers, [](const auto& server) { return server.record_version; });
}

store::v1::Server entry_for(const store::v1::Server& record, const gateway::Snapshot& snapshot,
                            std::set<std::string>& hidden) {
  CredentialMover mover = mover_for(record.name(), snapshot);
  store::v1::Server entry;
  entry.set_name(record.name());
  entry.set_stopped(record.stopped());
  *entry.mutable_settings() = record.settings();
  *entry.mutable_grants() = record.grants();
  if (record.has_origin()) {
    store::v1::Origin& origin = *entry.mutable_origin() = record.origin();
    const std::string source = as_spelled(present_source(record), snapshot);
    origin.set_source(source.contains("://") ? shown(hide_in(mover, {}, typed(source))) : source);
    if (origin.registry() == registry::catalog_source) origin.clear_registry();
    if (source.starts_with(origin.via() + ":")) origin.clear_via();
    hide_words(mover, *origin.mutable_arguments(), false);
    hide_variables(mover, *origin.mutable_environment());
    for (auto& input : *origin.mutable_inputs()) input.set_value(hide_in(mover, input.key(), input.value()));
    for (auto& header : *origin.mutable_headers()) header.set_value(hide_in(mover, header.name(), header.value()));
    if (record.package().scripts_allowed()) entry.mutable_package()->set_scripts_allowed(true);
  } else if (record.has_remote()) {
    store::v1::Remote& remote = *entry.mutable_remote() = record.remote();
    remote.set_url(hide_in(mover, {}, remote.url()));
    remote.set_proxy(hide_in(mover, {}, remote.proxy()));
    for (auto& header : *remote.mutable_headers()) header.set_value(hide_in(mover, header.name(), header.value()));
  } else {
    store::v1::Command& command = *entry.mutable_command() = record.command();
    hide_words(mover, *command.mutable_argv(), true);
    hide_variables(mover, *command.mutable_environment());
  }
  for (const auto& [name, value] : mover.secrets) hidden.insert(name);
  return entry;
}

Task<Result<Present>> read_present(store::Store& store, std::shared_ptr<const gateway::Snapshot> snapshot,
                                   const install::Publications& publications, Home home) {
  Present present{snapshot};
  Configuration& configuration = present.configuration;
  read_shared(*snapshot, configuration);
  std::set<std::string> hidden;
  const auto registries = co_await store::read_all<store::v1::Registry>(store, store::key::registries);
  if (!registries) co_return fail(registries.error());
  configuration.registries.emplace();
  for (const store::v1::Registry& registry : *registries) {
    CredentialMover mover = mover_for("registry-" + registry.name(), *snapshot);
    present.registry_urls[registry.name()] = registry.url();
    (*configuration.registries)[registry.name()] = {
        shown(hide_in(mover, {}, typed(as_spelled(registry.url(), *snapshot))))};
    for (const auto& [name, value] : mover.secrets) hidden.insert(name);
  }

  for (const auto& [name, server] : snapshot->servers) {
    const store::v1::Server& record = server.spec->record;
    const store::v1::Server& entry = configuration.servers[name].value = entry_for(record, *snapshot, hidden);
    for (const std::string& secret : server.spec->personal_secrets) configuration.personal_secrets[secret] = {true};
    const auto listed =
        server.spec->is_personal() ? store::v1::Directory() : co_await store::read_directory(store, name);
    if (!listed) co_return fail(listed.error());
    install::Pin& pin = present.lock.servers[name].value = co_await offload([&] {
      install::Pin found = install::Pin::of(record, home);
      if (!listed->revision().empty()) found.definitions = install::definition_hashes(store::pinned_of(*listed));
      return found;
    });
    pin.source = entry.origin().source();
    if (const auto* own = publications.find(record.origin().manifest_name(), pin.manifest_version);
        own != nullptr && record.origin().registry() == install::own_source)
      pin.manifest = own->manifest();
    if (pin.manifest.empty() && record.origin().registry() == install::own_source) {
      const auto kept = co_await store.get(borrowed_manifest_key(record.origin()));
      if (!kept) co_return fail(kept.error());
      pin.manifest = kept->value_or(store::Entry()).value;
    }
    if (listed->has_pinned())
      present.warnings.push_back(fmt::format(
          "{0} lists other definitions than the lock has, so another hub would refuse it; see mcphub review {0}",
          name));
  }
  if (!hidden.empty())
    present.warnings.push_back(fmt::format(
        "credentials that are stored in the clear stand in the file as secrets, which another hub has to be given: {}",
        fmt::join(hidden, ", ")));
  co_return present;
}

}  // namespace mcphub::config
