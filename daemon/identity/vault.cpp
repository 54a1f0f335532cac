#include "daemon/identity/vault.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/placeholders.h"
#include "common/base/start_hints.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "daemon/store/records.h"
#include "daemon/store/servers.h"

namespace mcphub::identity {
namespace {

Result<std::string> read_key(const fs::path& file, bool check_mode) {
  struct stat facts{};
  if (stat(file.c_str(), &facts) != 0) return fail_system("could not read the key file " + file.string(), errno);
  if (check_mode && (facts.st_mode & 077U) != 0)
    return fail(ErrorCode::failed, fmt::format("the key file {} is open to other users", file.string()), {},
                "run chmod 600 on it");
  if (!S_ISREG(facts.st_mode) || facts.st_size != seal_key_size) {
    return fail(ErrorCode::failed,
                fmt::format("the key file {} does not hold exactly {} bytes", file.string(), seal_key_size), {},
                "make one with (umask 077; head -c 32 /dev/urandom > FILE)");
  }
  return read_file(file);
}

}  // namespace

std::string wrong_key_hint() {
  return fmt::format("name the right key with {}; if it is lost, start once with {} and set them again",
                     how_to_start("--key-file FILE"), how_to_start("--forget-secrets"));
}

Task<Result<Vault>> Vault::open(store::Store& store, Home home, Opening opening) {
  auto hub = co_await store::read_all<store::v1::Hub>(store, store::key::hub);
  auto secrets = co_await read_sealed(store);
  if (!hub || !secrets) co_return fail(hub ? secrets.error() : hub.error());
  const bool may_begin_anew = secrets->empty() || opening.forget_secrets;

  const fs::path credentials = environment_variable("CREDENTIALS_DIRECTORY");
  const bool has_credential =
      opening.key_file.empty() && !credentials.empty() && path_exists(credentials / "mcphub-key");
  std::string named = opening.key_file.empty() ? hub->at(0).key_file() : opening.key_file;
  if (opening.key_file.empty() && may_begin_anew && !path_exists(named)) named.clear();
  const fs::path file = has_credential ? credentials / "mcphub-key" : named.empty() ? home.key_file() : fs::path(named);
  if (file == home.key_file() && may_begin_anew && !path_exists(file)) {
    if (auto made = write_file(file, random_bytes(seal_key_size)); !made) co_return fail(made.error());
  }
  // systemd guards a credential by its own means, and may leave it readable to the group.
  auto key = read_key(file, !has_credential);
  if (!key && key.error().hint.empty() && !may_begin_anew) key.error().hint = wrong_key_hint();
  if (!key) co_return fail(key.error());

  Vault vault(std::move(*key), file);
  if (!may_begin_anew &&
      std::ranges::none_of(*secrets, [&](const auto& secret) { return vault.reveal(secret).has_value(); }))
    co_return fail(ErrorCode::failed, fmt::format("the key in {} is not that of the stored secrets", file.string()), {},
                   wrong_key_hint());
  for (const store::v1::Secret& secret : *secrets) {
    if (!opening.forget_secrets || vault.reveal(secret)) continue;
    const std::string& prefix = secret.name().contains('/') ? store::key::personal : store::key::secrets;
    if (auto dropped = co_await store.commit({.deletes = {prefix + secret.name()}}); !dropped)
      co_return fail(dropped.error());
  }
  if (named != hub->at(0).key_file()) {
    auto remembered = co_await store::update<store::v1::Hub>(store, store::key::hub, {}, [&](store::v1::Hub& record) {
      record.set_key_file(named);
      return Result<>();
    });
    if (!remembered) co_return fail(remembered.error());
  }
  co_return vault;
}

Result<store::v1::Secret> Vault::seal(const std::string& name, std::string_view value,
                                      const std::string& made_for) const {
  if (!is_secret_name(name)) {
    return fail(ErrorCode::invalid, fmt::format("'{}' cannot be a secret's name", excerpt(name)),
                "a name is up to 128 letters, digits and . _ -");
  }
  if (value.empty()) return fail(ErrorCode::invalid, "the secret's value is empty");
  if (value.size() > max_value || value.contains('\0') || valid_utf8(value) != value)
    return fail(ErrorCode::invalid, "a secret's value is UTF-8 text of up to " + format_size(max_value));
  store::v1::Secret secret = wrap(name, value);
  secret.set_made_for(made_for);
  return secret;
}

Result<store::v1::Secret> Vault::seal_own(const std::string& user, const std::string& name,
                                          std::string_view value) const {
  if (auto checked = seal(name, value); !checked) return checked;
  return wrap(user + "/" + name, value);
}

store::v1::Secret Vault::wrap(const std::string& name, std::string_view bytes) const {
  store::v1::Secret secret;
  secret.set_name(name);
  secret.set_sealed(mcphub::seal(key_, bytes, name));
  secret.set_updated_ms(unix_millis());
  return secret;
}

Task<Result<std::vector<store::v1::Secret>>> read_sealed(store::Store& store) {
  auto shared = co_await store::read_all<store::v1::Secret>(store, store::key::secrets);
  auto own = co_await store::read_all<store::v1::Secret>(store, store::key::personal);
  if (!shared || !own) co_return fail(shared ? own.error() : shared.error());
  std::erase_if(*shared, [](const store::v1::Secret& secret) { return secret.personal(); });
  shared->insert(shared->end(), own->begin(), own->end());
  co_return shared;
}

std::optional<std::string> Vault::reveal(const store::v1::Secret& secret) const {
  return unseal(key_, secret.sealed(), secret.name());
}

Task<Result<>> drop_secrets_made_for(store::Store& store, std::string server) {
  auto secrets = co_await store::read_all<store::v1::Secret>(store, store::key::secrets);
  if (!secrets) co_return fail(secrets.error());
  std::erase_if(*secrets, [&](const store::v1::Secret& secret) { return secret.made_for() != server; });
  if (secrets->empty()) co_return Result<>();
  auto others = co_await store::read_all<store::v1::Server>(store, store::key::servers);
  if (!others) co_return fail(others.error());
  std::set<std::string> used;
  for (const store::v1::Server& other : *others) used.merge(store::secrets_of(other));
  for (const store::v1::Secret& secret : *secrets) {
    if (used.contains(secret.name())) continue;
    if (auto dropped = co_await store.commit({.deletes = {store::key::secrets + secret.name()}}); !dropped)
      co_return fail(dropped.error());
  }
  co_return Result<>();
}

}  // namespace mcphub::identity
