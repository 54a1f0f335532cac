#include "daemon/gateway/personal.h"

#include <fmt/format.h>
#include "common/base/crypto.h"
#include "daemon/supervisor/launch.h"

namespace mcphub::gateway {

void give_secrets(const Snapshot& snapshot, const identity::Vault& vault, Server& server) {
  std::map<std::string, std::string> values;
  std::set<std::string> personal;
  for (const std::string& name : server.secret_names) {
    const auto secret = snapshot.secrets.find(name);
    if (secret == snapshot.secrets.end()) continue;
    if (secret->second.personal()) {
      personal.insert(name);
    } else if (auto value = vault.reveal(secret->second)) {
      values[name] = std::move(*value);
    }
  }
  if (values == server.spec->secrets && personal == server.spec->personal_secrets) return;
  auto spec = std::make_shared<supervisor::ServerSpec>(*server.spec);
  spec->secrets = std::move(values);
  spec->personal_secrets = std::move(personal);
  server.spec = std::move(spec);
}

std::map<std::string, std::shared_ptr<supervisor::ServerSpec>> specs_of_users(const Snapshot& snapshot,
                                                                              const identity::Vault& vault,
                                                                              const supervisor::ServerSpec& spec) {
  std::map<std::string, std::shared_ptr<supervisor::ServerSpec>> specs;
  if (!spec.is_personal()) return specs;
  supervisor::ServerSpec common = spec;
  common.of_users.clear();
  common.record.clear_previous();
  for (const auto& [user, account] : snapshot.accounts.users) {
    const auto login =
        spec.needs_logins() ? snapshot.personal.find(login_name_of(user, spec.record.id())) : snapshot.personal.end();
    std::string basis = login == snapshot.personal.end() ? "" : login->second.login();
    std::map<std::string, std::string> values;
    for (const std::string& name : spec.personal_secrets) {
      const auto secret = snapshot.personal.find(fmt::format("{}/{}", user, name));
      if (auto value = secret == snapshot.personal.end() ? std::nullopt : vault.reveal(secret->second)) {
        values[name] = std::move(*value);
        basis += secret->second.sealed();
      }
    }
    if (basis.empty() || values.size() < spec.personal_secrets.size()) continue;
    const auto& own = specs[user] = std::make_shared<supervisor::ServerSpec>(common);
    own->secrets.merge(values);
    own->user = user;
    own->credential_basis = hex(sha256(basis)).substr(0, 16);
  }
  return specs;
}

void place_stand_in(Server& server) {
  const supervisor::ServerSpec& spec = *server.spec;
  if (server.directory->revision) return;
  if (!spec.is_personal()) {
    if (server.directory->is_stand_in) server.directory = std::make_shared<Directory>();
    return;
  }
  const bool by_secret = !spec.personal_secrets.empty();
  const std::string name = by_secret ? "set_up" : "authorize";
  if (server.directory->tools.find(name) != nullptr) return;
  const std::string description =
      fmt::format("The tools of {} appear once the user has {}. This tells how.", server.name(),
                  by_secret ? "set their own credential" : "logged in to it");
  store::v1::Directory stored;
  stored.set_capabilities(R"({"tools":{}})");
  store::v1::Definition& tool = *stored.add_tools();
  tool.set_name(name);
  tool.set_json(json::Object{{"name", json::quote(name)},
                             {"description", json::quote(description)},
                             {"inputSchema", R"({"type":"object"})"},
                             {"annotations", R"({"readOnlyHint":true})"}}
                    .text());

  auto directory = std::make_shared<Directory>(server.name(), stored,
                                               store::ServerSettings{.screen = store::ServerSettings::Screen::off});
  directory->is_stand_in = true;
  directory->tools.all[0].risk = mcp::Risk::read;
  directory->tools.all[0].suspicion.clear();
  server.directory = std::move(directory);
}

Result<> check_own_secrets(const Snapshot& snapshot, const supervisor::ServerSpec& spec, const std::string& user) {
  for (const std::string& name : spec.personal_secrets) {
    if (!snapshot.personal.contains(fmt::format("{}/{}", user, name)))
      return fail(supervisor::own_secret_missing(name));
  }
  return {};
}

std::vector<std::string> ended_by_relinking(const Snapshot& snapshot, const store::v1::User& linked) {
  std::vector<std::string> keys;
  const auto was = snapshot.accounts.users.find(linked.name());
  if (was == snapshot.accounts.users.end() || was->second.subject().empty() ||
      (was->second.subject() == linked.subject() && was->second.issuer() == linked.issuer()))
    return keys;
  for (const auto& [hash, token] : snapshot.accounts.tokens) {
    if (token.signed_on() && token.user() == linked.name())
      keys.push_back(fmt::format("{}{}/{}", store::key::tokens, token.user(), token.client()));
  }
  for (const auto& [name, secret] : snapshot.personal) {
    if (name.starts_with(linked.name() + "/") && was->second.issuer() == snapshot.accounts.issuer)
      keys.push_back(store::key::personal + name);
  }
  return keys;
}

}  // namespace mcphub::gateway
