#include "daemon/identity/accounts.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/crypto.h"
#include "common/base/home.h"
#include "common/base/text.h"
#include "daemon/store/servers.h"

namespace mcphub::identity {
namespace {

namespace key = store::key;

constexpr const char* wrong_token = "the token is wrong, or was revoked";

std::string token_key(std::string_view user, std::string_view client) {
  return fmt::format("{}{}/{}", key::tokens, user, client);
}

bool has_expired(const store::v1::Token& token) {
  return token.expires_ms() != 0 && token.expires_ms() <= unix_millis();
}

Error no_such_token(std::string_view user, std::string_view client) {
  return {ErrorCode::not_found,
          fmt::format("{} has no token for '{}'", excerpt(user), excerpt(client)),
          {},
          "mcphub token list shows the tokens"};
}

Task<Result<store::Entry>> read_user(store::Store& store, std::string name) {
  auto entry = co_await store.get(key::users + name);
  if (!entry) co_return fail(entry.error());
  if (*entry) co_return **entry;
  co_return fail(no_such_user(name));
}

Result<const store::v1::Token*> find_bearer(const Accounts& accounts, std::string_view authorization) {
  auto refuse = [](std::string why) {
    return fail(ErrorCode::unauthenticated, std::move(why), {},
                "make a token with mcphub token create CLIENT, and send it as Authorization: Bearer TOKEN");
  };
  constexpr std::string_view scheme = "bearer ";
  if (!equal_ignoring_case(authorization.substr(0, scheme.size()), scheme)) return refuse("a token is needed");
  const auto token = accounts.tokens.find(sha256(trim(authorization.substr(scheme.size()))));
  if (token == accounts.tokens.end() || token->second.console()) return refuse(wrong_token);
  if (const char* why = accounts.why_ended(token->second)) return refuse(why);
  return &token->second;
}

/// Commits, with `conflict` as the error if a condition fails.
Task<Result<>> commit_or(store::Store& store, store::Transaction transaction, Error conflict) {
  auto done = co_await store.commit(std::move(transaction));
  if (done) co_return Result<>();
  co_return fail(done.error().code == ErrorCode::conflict ? conflict : done.error());
}

}  // namespace

Error no_such_user(std::string_view name) {
  return {ErrorCode::not_found,
          fmt::format("there is no user named '{}'", excerpt(name)),
          {},
          "mcphub user list shows the users, and mcphub user add adds one"};
}

Result<> check_name(std::string_view kind, std::string_view name) {
  auto alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  if (!name.empty() && name.size() <= 64 && alphanumeric(name[0]) &&
      std::ranges::all_of(name, [&](char c) { return alphanumeric(c) || std::string_view("._@-").contains(c); })) {
    return {};
  }
  return fail(ErrorCode::invalid, fmt::format("'{}' cannot be a {}'s name", excerpt(name), kind),
              "a name is up to 64 letters, digits and . _ @ -, with a letter or digit first");
}

Result<Caller> Accounts::authenticate(std::string_view authorization) const {
  const auto found = find_bearer(*this, authorization);
  if (!found) return fail(found.error());
  const store::v1::Token& token = **found;
  if (token.metrics()) return fail(ErrorCode::denied, "this token reaches only /metrics");
  return Caller{token.user(), token.client(), users.at(token.user()).admin(), token.api(), token.hash()};
}

Result<Caller> Accounts::authenticate_session(std::string_view secret) const {
  const auto found = tokens.find(sha256(secret));
  if (found == tokens.end() || !found->second.console() || why_ended(found->second) != nullptr)
    return fail(ErrorCode::unauthenticated, "your sign-in has ended", {}, "sign in again, or run mcphub console");
  const std::string& user = found->second.user();
  return Caller{user, console_client, users.at(user).admin(), true, found->first};
}

Result<> Accounts::admit_scraper(std::string_view authorization) const {
  constexpr const char* hint = "an admin makes one with mcphub token create prometheus --scope metrics";
  const auto found = find_bearer(*this, authorization);
  if (!found) return fail(ErrorCode::unauthenticated, found.error().message, {}, hint);
  const store::v1::Token& token = **found;
  if ((token.metrics() || token.api()) && users.at(token.user()).admin()) return {};
  return fail(ErrorCode::denied, "this token does not reach /metrics", {}, hint);
}

const char* Accounts::why_ended(const store::v1::Token& token) const {
  const auto user = users.find(token.user());
  if (user == users.end() || (!token.parent().empty() && !tokens.contains(token.parent()))) return wrong_token;
  // A session has its parent's expiry at the latest, and the same origin.
  if (has_expired(token)) return "the token has expired";
  if (token.signed_on() && !admits_by_sign_on(user->second)) return "single sign-on no longer admits its user";
  return nullptr;
}

const store::v1::Token* Accounts::governing_token(const std::string& credential) const {
  auto found = tokens.find(credential);
  if (found != tokens.end() && !found->second.parent().empty()) found = tokens.find(found->second.parent());
  return found == tokens.end() ? nullptr : &found->second;
}

bool Accounts::still_admits(const Caller& caller) const {
  const auto user = users.find(caller.user);
  if (user == users.end()) return false;
  if (!caller.subject.empty()) return user->second.subject() == caller.subject && admits_by_sign_on(user->second);
  auto token = tokens.find(caller.credential);
  return caller.credential.empty() || (token != tokens.end() && why_ended(token->second) == nullptr);
}

bool Accounts::admits_by_sign_on(const store::v1::User& user) const {
  return !user.subject().empty() && user.issuer() == issuer &&
         std::ranges::any_of(admitted_groups, [&](const std::string& group) {
           return group == "*" || std::ranges::count(user.sign_on_groups(), group) > 0;
         });
}

bool Accounts::is_in(std::string_view user, std::string_view group) const {
  const auto found = users.find(user);
  if (found == users.end()) return false;
  return std::ranges::count(found->second.groups(), group) > 0 ||
         (found->second.issuer() == issuer && std::ranges::count(found->second.sign_on_groups(), group) > 0);
}

Caller Accounts::owner_as(std::string client, bool api) const {
  return {owner, std::move(client), true, api};
}

store::v1::User Accounts::new_user(const std::string& name) const {
  store::v1::User user;
  user.set_name(name);
  user.set_id(hex(random_bytes(8)));
  user.set_created_ms(unix_millis());
  for (const auto& [at, earlier] : removed) {
    if (earlier.name() == name && earlier.issuer() == issuer && !by_subject.contains(earlier.subject()))
      link_subject(user, issuer, earlier.subject());
  }
  return user;
}

std::string removal_key(const store::v1::User& user) {
  return key::removed_users + hex(sha256(user.issuer() + " " + user.subject()));
}

void link_subject(store::v1::User& user, const std::string& issuer, const std::string& subject) {
  if (user.subject() == subject && user.issuer() == issuer) return;
  user.set_issuer(subject.empty() ? "" : issuer);
  user.set_subject(subject);
  user.clear_sign_on_groups();
  user.clear_groups_issued_ms();
}

Task<Result<>> ensure_owner(store::Store& store) {
  store::v1::User user;
  user.set_name(check_name("user", login_name()) ? login_name() : "owner");
  user.set_admin(true);
  store::v1::Hub hub;
  hub.set_owner(user.name());
  store::v1::Registry official;
  official.set_name("official");
  auto done = co_await store.commit({.conditions = {{key::hub, store::absent}},
                                     .puts = {{key::hub, hub.SerializeAsString()},
                                              {key::users + user.name(), user.SerializeAsString()},
                                              {key::registries + official.name(), official.SerializeAsString()}}});
  if (!done && done.error().code != ErrorCode::conflict) co_return fail(done.error());
  co_return Result<>();
}

Task<Result<>> add_user(store::Store& store, store::v1::User user) {
  if (auto checked = check_name("user", user.name()); !checked) co_return checked;
  const std::string at = key::users + user.name();

  co_return co_await commit_or(
      store,
      {.conditions = {{at, store::absent}}, .puts = {{at, user.SerializeAsString()}}, .deletes = {removal_key(user)}},
      {ErrorCode::exists, fmt::format("a user named '{}' already exists", user.name())});
}

Task<Result<>> remove_user(store::Store& store, std::string name) {
  // Making a token rewrites its user, so the last write fails if one was made meanwhile.
  auto user = co_await read_user(store, name);
  if (!user) co_return fail(user.error());
  auto tokens = co_await store.scan(token_key(name, ""));
  if (!tokens) co_return fail(tokens.error());
  for (const store::Entry& token : *tokens) {
    if (auto done = co_await store.commit({.deletes = {token.key}, .synced = false}); !done)
      co_return fail(done.error());
  }
  store::Transaction removal{.conditions = {{user->key, user->version}}, .deletes = {user->key}};
  if (const auto record = store::decode<store::v1::User>(*user); record && !record->subject().empty())
    removal.puts.push_back({removal_key(*record), user->value});
  auto done = co_await store.commit(std::move(removal));
  if (!done) co_return fail(done.error());
  co_return co_await store::drop_orphans(store);
}

Task<Result<std::string>> create_token(store::Store& store, store::v1::Token& token, bool replace) {
  if (auto checked = check_name("client", token.client()); !checked) co_return fail(checked.error());
  const std::string secret = "mcphub_" + hex(random_bytes(32));
  token.set_hash(sha256(secret));
  token.set_created_ms(unix_millis());
  const std::string at = token_key(token.user(), token.client());
  for (int attempts_left = 100;; --attempts_left) {
    auto user = co_await read_user(store, token.user());
    if (!user) co_return fail(user.error());
    auto taken = co_await store.get(at);
    if (!taken) co_return fail(taken.error());
    if (*taken && !replace) {
      co_return fail(
          ErrorCode::exists, fmt::format("{} already has a token for '{}'", token.user(), token.client()), {},
          fmt::format("choose another name, or run mcphub token revoke {} --user {}", token.client(), token.user()));
    }
    auto done = co_await store.commit(
        {.conditions = {{at, *taken ? (*taken)->version : store::absent}, {user->key, user->version}},
         .puts = {{at, token.SerializeAsString()}, {user->key, user->value}}});
    if (done) co_return secret;
    if (done.error().code != ErrorCode::conflict || attempts_left == 0) co_return fail(done.error());
  }
}

Task<Result<>> edit_token(store::Store& store, std::string user, std::string client,
                          std::function<Result<>(store::v1::Token&)> change) {
  co_return co_await store::update<store::v1::Token>(store, token_key(user, client), no_such_token(user, client),
                                                     std::move(change));
}

Task<Result<>> revoke_token(store::Store& store, std::string user, std::string client) {
  const Error missing = no_such_token(user, client);
  auto token = co_await store.get(token_key(user, client));
  if (!token) co_return fail(token.error());
  if (!*token) co_return fail(missing);
  co_return co_await commit_or(store, {.conditions = {{(*token)->key, (*token)->version}}, .deletes = {(*token)->key}},
                               missing);
}

}  // namespace mcphub::identity
