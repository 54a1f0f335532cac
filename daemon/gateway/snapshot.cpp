#include "daemon/gateway/snapshot.h"

#include "daemon/gateway/personal.h"
#include "daemon/policy/redactor.h"
#include "daemon/store/blobs.h"
#include "daemon/store/journal.h"
#include "daemon/store/servers.h"

namespace mcphub::gateway {
namespace {

namespace key = store::key;

template <class Record, class Use>
Result<> with_record(const store::Entry& entry, Use use) {
  auto record = store::decode<Record>(entry);
  if (!record) return fail(record.error());
  use(std::move(*record));
  return {};
}

Result<> read_hub_and_accounts(const std::vector<store::Entry>& entries, Snapshot& snapshot) {
  identity::Accounts& accounts = snapshot.accounts;
  for (const store::Entry& entry : entries) {
    Result<> read;
    if (entry.key == key::hub) {
      read = with_record<store::v1::Hub>(entry, [&](store::v1::Hub hub) { snapshot.hub = std::move(hub); });
    } else if (entry.key.starts_with(key::users)) {
      read = with_record<store::v1::User>(entry, [&](const auto& user) { accounts.users[user.name()] = user; });
    } else if (entry.key.starts_with(key::secrets)) {
      read =
          with_record<store::v1::Secret>(entry, [&](const auto& secret) { snapshot.secrets[secret.name()] = secret; });
    } else if (entry.key.starts_with(key::personal)) {
      read =
          with_record<store::v1::Secret>(entry, [&](const auto& secret) { snapshot.personal[secret.name()] = secret; });
    } else if (entry.key.starts_with(spellings_prefix)) {
      snapshot.spellings[entry.key] = entry.value;
    } else if (entry.key.starts_with(key::removed_users)) {
      read = with_record<store::v1::User>(entry, [&](const auto& user) { accounts.removed[entry.key] = user; });
    } else if (entry.key.starts_with(key::profiles)) {
      auto record = store::decode<store::v1::Profile>(entry);
      auto profile = record ? policy::Profile::compile(*record) : fail(record.error());
      if (!profile) return fail(profile.error());
      snapshot.profiles.emplace(record->name(), std::move(*profile));
    } else if (entry.key.starts_with(key::tokens)) {
      read = with_record<store::v1::Token>(entry, [&](const auto& token) { accounts.tokens[token.hash()] = token; });
    }
    if (!read) return read;
  }
  accounts.owner = snapshot.hub.owner();
  auto settings =
      store::read_settings<store::HubSettings>({snapshot.hub.settings().begin(), snapshot.hub.settings().end()});
  if (!settings) return fail(settings.error());
  snapshot.settings = std::move(*settings);
  accounts.issuer = snapshot.settings.oidc_issuer;
  accounts.admitted_groups = snapshot.settings.oidc_groups;
  for (const auto& [name, user] : accounts.users) {
    if (!user.subject().empty() && user.issuer() == accounts.issuer) accounts.by_subject.emplace(user.subject(), name);
  }
  return {};
}

Task<Result<std::shared_ptr<const Directory>>> load_directory(store::Store& store, std::string name,
                                                              const store::Entry* pointer,
                                                              const store::ServerSettings& settings) {
  if (pointer == nullptr) co_return std::make_shared<Directory>();
  auto blob = store::decode<store::v1::Blob>(*pointer);
  if (!blob) co_return fail(blob.error());
  auto bytes = co_await store::read_blob(store, *blob);
  if (!bytes && bytes.error().code == ErrorCode::conflict) {
    // Unless it was replaced just now it is damaged, and the server can list again.
    auto now = co_await store.get(pointer->key);
    if (now && *now && (*now)->version == pointer->version) co_return std::make_shared<Directory>();
  }
  if (!bytes) co_return fail(bytes.error());
  co_return co_await offload([&]() -> Result<std::shared_ptr<const Directory>> {
    auto stored = store::decode<store::v1::Directory>({pointer->key, std::move(*bytes)});
    if (!stored) return fail(stored.error());
    return std::make_shared<Directory>(name, *stored, settings);
  });
}

/// `server` comes in as it was in the previous snapshot, or empty.
Task<Result<>> update_server(store::Store& store, const store::Entry& entry, const store::Entry* pointer,
                             Server& server) {
  const store::Version directory_version = pointer != nullptr ? pointer->version : store::absent;
  if (server.record_version == entry.version && server.directory_version == directory_version) co_return Result<>();
  auto record = store::decode<store::v1::Server>(entry);
  if (!record) co_return fail(record.error());
  auto settings = store::read_settings<store::ServerSettings>({record->settings().begin(), record->settings().end()});
  if (!settings) co_return fail(settings.error().within("the settings of " + record->name() + " cannot be read"));
  if (!server.directory || server.directory->is_stand_in || server.directory_version != directory_version ||
      server.directory->screen != settings->screen || server.directory->descriptions != settings->descriptions) {
    auto directory = co_await load_directory(store, record->name(), pointer, *settings);
    if (!directory) co_return fail(directory.error());
    server.directory = std::move(*directory);
  }
  server.secret_names = store::secrets_of(*record);
  server.spec = std::make_shared<supervisor::ServerSpec>(std::move(*record), *settings, server.directory->revision,
                                                         server.directory->roots_offered, server.directory->digest);
  server.record_version = entry.version;
  server.directory_version = directory_version;
  co_return Result<>();
}

const store::Entry* find_entry(const std::vector<store::Entry>& entries, const std::string& key) {
  const auto found = std::ranges::lower_bound(entries, key, {}, &store::Entry::key);
  return found != entries.end() && found->key == key ? &*found : nullptr;
}

/// Gives each user who has a credential for it the server with their own listing. `server` has those of the previous
/// snapshot.
Task<Result<>> update_users(store::Store& store, const std::vector<store::Entry>& entries, Server& server,
                            std::map<std::string, std::shared_ptr<supervisor::ServerSpec>> specs) {
  const auto before = std::exchange(server.of_users, {});
  const Server common = server;
  for (const auto& [user, spec] : specs) {
    auto own = std::make_shared<Server>(common);
    const store::Entry* pointer = find_entry(entries, fmt::format("{}{}/{}", key::directories, server.name(), user));
    const auto was = before.find(user);
    if (was != before.end()) own->rules = was->second->rules;
    own->directory_version = pointer != nullptr ? pointer->version : store::absent;
    if (pointer != nullptr && was != before.end() && was->second->directory_version == pointer->version &&
        was->second->record_version == server.record_version) {
      own->directory = was->second->directory;
    } else if (pointer != nullptr) {
      auto directory = co_await load_directory(store, server.name(), pointer, spec->settings);
      if (!directory) co_return fail(directory.error());
      own->directory = std::move(*directory);
    }
    // A listing from before their present credential is shown, but has to be made again.
    spec->revision =
        own->directory->credential_basis == spec->credential_basis ? own->directory->revision : std::nullopt;
    spec->listed_with_roots = own->directory->roots_offered;
    spec->listed_digest = own->directory->digest;
    own->spec = spec;
    server.of_users[user] = std::move(own);
  }
  if (specs.empty() && server.spec->of_users.empty()) co_return Result<>();
  auto spec = std::make_shared<supervisor::ServerSpec>(*server.spec);
  spec->of_users = {specs.begin(), specs.end()};
  server.spec = std::move(spec);
  co_return Result<>();
}

Result<> read_rules(const std::vector<store::Entry>& entries, const Snapshot& previous, Snapshot& snapshot) {
  for (const store::Entry& entry : entries) {
    if (!entry.key.starts_with(key::rules)) continue;
    const std::string id = entry.key.substr(key::rules.size());
    Snapshot::StoredRule known = previous.rules.contains(id) ? previous.rules.at(id) : Snapshot::StoredRule();
    if (known.version != entry.version) {
      auto stored = store::decode<store::v1::StoredRule>(entry);
      auto rule = stored ? policy::Rule::compile(std::move(*stored)) : fail(stored.error());
      if (!rule) return fail(rule.error().within("the rule " + id + " cannot be read"));
      known = {std::make_shared<policy::Rule>(std::move(*rule)), entry.version};
    }
    const int64_t expires = known.rule->stored.expires_ms();
    if (expires == 0 || expires > unix_millis()) snapshot.rules[id] = std::move(known);
  }
  return {};
}

/// Each server comes with the rules that it had in the previous snapshot, if it was there.
void assign_rules(const Snapshot& previous, Snapshot& snapshot) {
  auto compiled = [](const auto& entry) { return entry.second.rule.get(); };
  const bool are_same = std::ranges::equal(snapshot.rules, previous.rules, {}, compiled, compiled);
  for (auto& [name, server] : snapshot.servers) {
    ServerRules::List rules;
    if (are_same && previous.servers.contains(name)) {
      rules = server.rules->all;
    } else {
      for (const auto& [id, known] : snapshot.rules) {
        if (known.rule->may_concern(name)) rules.push_back(known.rule.get());
      }
    }
    auto assign = [&](Server& to) {
      if (!to.rules->is_for(*to.directory) || to.rules->all != rules)
        to.rules = std::make_shared<ServerRules>(name, rules, to.directory);
    };
    assign(server);
    for (auto& [user, own] : server.of_users) assign(*own);
  }
}

std::shared_ptr<const re2::RE2> any_secret(const Snapshot& snapshot, const Snapshot& previous,
                                           const identity::Vault& vault) {
  // Only the shared ones, or any member could have text of their choice left out of everyone's records.
  auto sealed = [](const auto& entry) -> const std::string& { return entry.second.sealed(); };
  if (std::ranges::equal(snapshot.secrets, previous.secrets, {}, sealed, sealed)) return previous.any_secret;
  std::vector<std::string> values;
  for (const auto& [name, secret] : snapshot.secrets) {
    if (!secret.personal()) values.push_back(vault.reveal(secret).value_or(""));
  }
  return policy::pattern_for(values);
}

/// The servers of a snapshot that is being built. Several tasks take them in turn, so that a start uses every core.
struct ServerLoading {
  store::Store& store;
  const identity::Vault& vault;
  const std::vector<store::Entry>& entries;
  const Snapshot& previous;
  Snapshot& snapshot;
  size_t next = 0;
  size_t unfinished = 0;
  Result<> result;

  Task<> take_turns() {
    for (Pace pace; result && next < entries.size();) {
      const store::Entry& entry = entries[next++];
      if (!entry.key.starts_with(key::servers)) continue;
      // `run_all` would swallow an exception, and leave the server half made.
      ++unfinished;
      if (auto loaded = co_await load(entry); !loaded) result = std::move(loaded);
      --unfinished;
      co_await pace.keep();
    }
  }

  Task<Result<>> load(const store::Entry& entry) {
    const std::string name = entry.key.substr(key::servers.size());
    const auto old = previous.servers.find(name);
    Server& server =
        snapshot.servers.emplace(name, old != previous.servers.end() ? old->second : Server()).first->second;
    auto updated = co_await update_server(store, entry, find_entry(entries, key::directories + name), server);
    if (!updated) co_return updated;
    give_secrets(snapshot, vault, server);
    place_stand_in(server);
    co_return co_await update_users(store, entries, server, specs_of_users(snapshot, vault, *server.spec));
  }
};

void build_routes(Snapshot& snapshot) {
  size_t tools = 0;
  for (const auto& [name, server] : snapshot.servers) tools += server.directory->tools.all.size();
  snapshot.tools.reserve(tools);
  for (const auto& [name, server] : snapshot.servers) {
    if (server.spec->is_personal()) continue;
    for (const Item& tool : server.directory->tools.all)
      snapshot.tools.emplace(tool.public_name, Route{&server, &tool});
    for (const Item& prompt : server.directory->prompts.all)
      snapshot.prompts.emplace(prompt.public_name, Route{&server, &prompt});
  }
}

}  // namespace

Task<Result<std::shared_ptr<const Snapshot>>> load_snapshot(store::Store& store, const identity::Vault& vault,
                                                            std::shared_ptr<const Snapshot> previous) {
  auto entries = co_await store.recall_all(key::config);
  while (entries && find_entry(*entries, key::journal) != nullptr) {
    if (auto finished = co_await store::finish_journal(store); !finished) co_return fail(finished.error());
    entries = co_await store.scan(key::config);
  }
  if (!entries) co_return fail(entries.error());

  auto snapshot = std::make_shared<Snapshot>();
  if (auto read = co_await offload([&] { return read_hub_and_accounts(*entries, *snapshot); }); !read)
    co_return fail(read.error());
  ServerLoading loading{store, vault, *entries, *previous, *snapshot};
  std::vector<Task<>> loaders(3);
  std::ranges::generate(loaders, [&] { return loading.take_turns(); });
  co_await run_all(std::move(loaders));
  if (!loading.result) co_return fail(loading.result.error());
  if (loading.unfinished > 0) co_return fail(ErrorCode::failed, "a server could not be loaded");
  auto read = co_await offload([&] {
    build_routes(*snapshot);
    snapshot->any_secret = any_secret(*snapshot, *previous, vault);
    auto rules = read_rules(*entries, *previous, *snapshot);
    if (rules) assign_rules(*previous, *snapshot);
    entries->clear();
    return rules;
  });
  if (!read) co_return fail(read.error());
  co_return snapshot;
}

std::vector<const Server*> Server::listings() const {
  std::vector<const Server*> all(directory->is_stand_in ? 0 : 1, this);
  for (const auto& [user, own] : of_users) {
    if (own->directory != directory) all.push_back(own.get());
  }
  return all;
}

mcp::Risk Server::risk_of(const Item& item) const {
  const auto set = spec->settings.risks.find(item.name);
  return item.is_tool && set != spec->settings.risks.end() ? set->second : item.risk;
}

}  // namespace mcphub::gateway
