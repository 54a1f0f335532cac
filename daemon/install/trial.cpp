// Checks a server that is about to be stored, tries it, and stores it if it has answered.

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/log.h"
#include "daemon/install/installer.h"
#include "daemon/install/releases.h"
#include "daemon/install/server_checks.h"
#include "daemon/store/records.h"
#include "daemon/store/servers.h"
#include "daemon/supervisor/sandboxing.h"

namespace mcphub::install {

Task<Result<std::shared_ptr<supervisor::ServerSpec>>> Installer::checked_spec(store::v1::Server server,
                                                                              Secrets new_secrets, const Order& order) {
  auto settings = store::read_settings<store::ServerSettings>({server.settings().begin(), server.settings().end()});
  if (!settings) co_return fail(settings.error());
  if (server.grants().sandbox() || server.has_container()) {
    if (auto settled = supervisor::settle_grants(server, home_); !settled) co_return fail(settled.error());
  }
  auto spec = std::make_shared<supervisor::ServerSpec>(server, *settings);
  spec->record.set_stopped(false);
  for (const std::string& name : store::secrets_of(server)) {
    auto stored = co_await store::read_one<store::v1::Secret>(store_, store::key::secrets + name);
    if ((stored && *stored && (*stored)->personal()) ||
        (order.preparation != nullptr && order.preparation->personal_secrets.contains(name))) {
      spec->personal_secrets.insert(name);
      stored = co_await store::read_one<store::v1::Secret>(
          store_, fmt::format("{}{}/{}", store::key::personal, order.user, name));
    }
    if (!stored) co_return fail(stored.error());
    if (auto value =
            new_secrets.contains(name) ? new_secrets[name] : vault_.reveal(stored->value_or(store::v1::Secret())))
      spec->secrets[name] = *value;
  }
  // It is checked as it would be for any user.
  supervisor::ServerSpec anyones = *spec;
  for (const std::string& name : spec->personal_secrets)
    anyones.secrets[name] = server.remote().url().starts_with(secret_placeholder(name)) ? "https://any.invalid"
                            : server.remote().url().contains(":" + secret_placeholder(name) + "/") ? "443"
                                                                                                   : "any";
  if (auto checked = check_server(anyones, order.approved); !checked) co_return fail(checked.error());
  co_return spec;
}

Task<Result<std::optional<store::v1::Directory>>> Installer::run_trial(const Order& order,
                                                                       supervisor::ServerRunner& trial,
                                                                       store::v1::Server& server) {
  const supervisor::ServerSpec spec = trial.spec();
  auto listed = co_await trial.start_and_list(order.user, order.fetch.stop);
  if (!listed && listed.error().code == ErrorCode::needs_login) {
    if (std::ranges::all_of(spec.personal_secrets,
                            [&](const std::string& name) { return spec.secrets.contains(name); }))
      server.set_uses_oauth(true);
    co_return std::nullopt;
  }
  if (!listed)
    co_return fail(listed.error().within(
        fmt::format("could not {} '{}'", server.has_remote() ? "connect to" : "start", server.name())));
  if (spec.is_personal()) co_return std::nullopt;
  if (auto same = order.preparation != nullptr ? order.preparation->pin.check_definitions(*listed) : Result<>(); !same)
    co_return fail(same.error());
  co_return std::move(*listed);
}

Task<Result<>> Installer::try_and_store(const Order& order, store::v1::Server server, Secrets new_secrets,
                                        bool is_new) {
  const std::string name = server.name();
  const auto present = supervisor_.find(name);
  server.set_id(present ? present->spec().record.id() : hex(random_bytes(8)));
  server.set_uses_oauth(present && present->spec().record.uses_oauth() &&
                        present->spec().record.remote().url() == server.remote().url());
  server.set_release(hex(random_bytes(8)));
  auto spec = co_await checked_spec(server, new_secrets, order);
  if (!spec) co_return fail(spec.error());
  if (server.has_grants()) *server.mutable_grants() = (*spec)->record.grants();
  std::vector<store::v1::Secret> sealed;
  for (const auto& [secret_name, value] : new_secrets) {
    auto secret = vault_.seal(secret_name, value, name);
    if (!secret) co_return fail(secret.error());
    sealed.push_back(std::move(*secret));
  }

  const bool had_data = path_exists(home_.data() / name);
  std::shared_ptr<supervisor::ServerRunner> trial;
  std::optional<store::v1::Directory> directory;
  Result<> done;
  std::shared_ptr<void> loan;
  if (present && (*spec)->has_fixed_port()) loan = co_await present->lend_port();
  if (order.check) {
    trial = supervisor_.begin_trial(*spec);
    if (auto listed = co_await run_trial(order, *trial, server)) {
      directory = std::move(*listed);
    } else {
      done = fail(listed.error());
    }
  }
  if (order.preparation != nullptr) {
    if (trial) co_await supervisor_.end_trial(trial);
    order.preparation->server = std::move(server);
    order.preparation->directory = std::move(directory);
    order.preparation->secrets = std::move(sealed);
    co_return done;
  }
  // Only a new server's trial goes on as its first instance.
  if (!is_new) co_await supervisor_.end_trial(trial);
  if (done && directory && !is_new && order.show_changes) order.show_changes(*directory);
  if (done) {
    done = co_await (is_new ? store::create_server(store_, server, std::move(directory), std::move(sealed))
                            : store::switch_release(store_, server, std::move(directory), std::move(sealed)));
  }
  if (done) co_await await_snapshot_();
  if (trial) co_await supervisor_.end_trial(trial);
  loan.reset();
  if (const auto runner = supervisor_.find(name);
      done && runner && order.check &&
      (runner->spec().of_users.contains(order.user) ||
       (!is_new && runner->status().state == supervisor::State::starting))) {
    std::ignore = co_await runner->start_and_list(order.user, order.fetch.stop);
    co_await await_snapshot_();
  }
  if (!done && is_new && !had_data) co_await discard_trial_data(name);
  if (done)
    log::info(is_new ? "server.added" : "server.switched",
              {{"server", name}, {"user", order.user}, {"version", version_of(server)}});
  co_return done;
}

/// Another node may have added a server of that name meanwhile, whose users' data is there by now.
Task<> Installer::discard_trial_data(std::string name) {
  const auto stored = co_await store::read_server(store_, name);
  if (!stored && stored.error().code == ErrorCode::not_found) co_await discard(home_.data() / name);
}

}  // namespace mcphub::install
