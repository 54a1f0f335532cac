#include "daemon/oauth/sign_on.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"
#include "common/base/text.h"
#include "common/mcp/json_edit.h"
#include "daemon/store/records.h"

namespace mcphub::oauth {
namespace {

/// The nearest name that a user or a client may have.
std::string fit_name(std::string text, size_t most) {
  std::ranges::replace_if(text, [](char c) { return !is_made_of({&c, 1}, "._@-"); }, '-');
  text.erase(0, text.find_first_not_of("._@-"));
  return text.substr(0, most);
}

int64_t issued_ms(const Jwt& token) {
  return token.claims.has("iat") ? std::min(token.time_ms("iat"), unix_millis() + 60'000) : unix_millis();
}

std::string facts_of(const store::v1::User& user) {
  std::vector<std::string> groups;
  for (const std::string& group : user.sign_on_groups()) groups.push_back(json::quote(group));
  return json::shortened(json::Object{{"subject", json::quote(user.subject())}, {"groups", json::array(groups)}}.text(),
                         8U << 10U);
}

std::unexpected<Error> not_admitted() {
  return fail(ErrorCode::denied, "you are in none of the groups that may use this hub", {},
              "ask an admin, who sets them with oidc-groups");
}

}  // namespace

std::string SignOn::groups_claim(const json::Object& claims) const {
  const std::string& name = parts_.snapshots.current()->settings.oidc_groups_claim;
  if (claims.has(name)) return std::string(claims.get(name));
  std::string value = claims.text();
  for (const std::string& step : split(name, '.')) value = std::string(json::get(value, step));
  return value;
}

Task<Result<identity::Caller>> SignOn::authenticate(std::string text, std::string path) {
  const std::string origin = parts_.origin();
  std::vector<std::string> audiences{origin + "/mcp", origin, origin + "/", origin + path};
  std::ranges::copy(parts_.snapshots.current()->settings.oidc_audiences, std::back_inserter(audiences));
  const auto token = co_await keys_.verify(std::move(text), std::move(audiences));
  const auto user = token ? co_await admit(*token) : fail(token.error());
  if (!user) co_return fail(user.error());

  const std::string id = token->claims.string(token->claims.has("client_id") ? "client_id" : "azp");
  const std::string name = fit_name(id, 48);
  const std::string client = "sso." + (name == id && !id.empty() ? id : name + "-" + hex(sha256(id)).substr(0, 8));
  const std::string subject = token->claims.string("sub");
  co_return identity::Caller{
      .user = *user,
      .client = client,
      .credential = sha256(json::array(
          {json::quote(token->claims.string("iss")), json::quote(subject), json::quote(*user), json::quote(client)})),
      .subject = subject,
      .expires_ms = token->time_ms("exp")};
}

/// Two hosts may hold tokens from before and after a change, and must not take turns in deciding.
bool SignOn::is_newest(const Jwt& token, const store::v1::User& user) {
  constexpr size_t most_in_a_second = 64;
  Newest& newest = newest_[user.name()];
  const int64_t issued = issued_ms(token);
  if (issued < std::max(newest.issued_ms, user.groups_issued_ms())) return false;
  if (issued > newest.issued_ms) newest = {issued};
  return newest.signatures.size() < most_in_a_second && newest.signatures.insert(sha256(token.signed_part)).second;
}

Task<Result<std::string>> SignOn::admit(const Jwt& token) {
  const auto snapshot = parts_.snapshots.current();
  std::vector<std::string> groups = strings_of(groups_claim(token.claims));
  std::ranges::sort(groups);
  store::v1::User said;
  said.set_issuer(snapshot->accounts.issuer);
  said.set_subject(token.claims.string("sub"));
  said.mutable_sign_on_groups()->Assign(groups.begin(), groups.end());
  said.set_groups_issued_ms(issued_ms(token));
  const bool is_in_a_group = snapshot->accounts.admits_by_sign_on(said);
  // A client may get a token without the claim. Where that lets it in, it must not shed the groups that rules deny.
  const bool says_groups = !is_in_a_group || !groups_claim(token.claims).empty();

  Result<> done;
  if (const auto known = snapshot->accounts.by_subject.find(said.subject());
      known == snapshot->accounts.by_subject.end()) {
    if (!is_in_a_group) co_return not_admitted();
    done = co_await add_user(token, said);
  } else if (const store::v1::User& user = snapshot->accounts.users.at(known->second);
             says_groups && !std::ranges::equal(user.sign_on_groups(), groups)) {
    if (is_newest(token, user)) {
      done = co_await store::update<store::v1::User>(parts_.store, store::key::users + user.name(),
                                                     identity::no_such_user(user.name()), [&](store::v1::User& stored) {
                                                       if (stored.groups_issued_ms() > said.groups_issued_ms())
                                                         return Result<>();
                                                       *stored.mutable_sign_on_groups() = said.sign_on_groups();
                                                       stored.set_groups_issued_ms(said.groups_issued_ms());
                                                       return Result<>();
                                                     });
      if (!done) newest_.erase(user.name());
      if (done) co_await parts_.record("sign-on.groups-changed", user.name(), {}, facts_of(said));
    }
  } else {
    if (says_groups) is_newest(token, user);
    co_return is_in_a_group ? Result<std::string>(user.name()) : not_admitted();
  }
  if (!done) co_return fail(done.error());

  co_await parts_.snapshots.settled();
  const identity::Accounts& accounts = parts_.snapshots.current()->accounts;
  const auto name = accounts.by_subject.find(said.subject());
  if (!is_in_a_group || name == accounts.by_subject.end() ||
      !accounts.admits_by_sign_on(accounts.users.at(name->second)))
    co_return not_admitted();
  co_return name->second;
}

Task<Result<>> SignOn::add_user(const Jwt& token, store::v1::User user) {
  const auto snapshot = parts_.snapshots.current();
  const std::string& named = snapshot->settings.oidc_user_claim;
  for (const std::string& claim :
       named.empty() ? std::vector<std::string>{"preferred_username", "email", "sub"} : std::vector{named}) {
    if (user.name().empty()) user.set_name(fit_name(token.claims.string(claim), 64));
  }
  if (user.name().empty())
    co_return fail(ErrorCode::denied, "the token has no claim that names its user", {},
                   "an admin should check oidc-user-claim");
  auto is_same = [&](const store::v1::User& other) {
    return other.issuer() == user.issuer() && other.subject() == user.subject();
  };
  const auto& removed = snapshot->accounts.removed;
  if (const auto removal = removed.find(identity::removal_key(user)); removal != removed.end())
    co_return fail(ErrorCode::denied, "you were removed from this hub", {},
                   "an admin can let you in again with mcphub user add " + removal->second.name());
  // Rules may still name a user who was removed.
  const bool was_anothers =
      std::ranges::any_of(removed, [&](const auto& entry) { return entry.second.name() == user.name(); });
  user.set_id(hex(random_bytes(8)));
  user.set_created_ms(unix_millis());

  const std::string key = store::key::users + user.name();
  const auto done = was_anothers
                        ? fail(ErrorCode::conflict, {})
                        : co_await parts_.store.commit(
                              {.conditions = {{key, store::absent}, {identity::removal_key(user), store::absent}},
                               .puts = {{key, user.SerializeAsString()}}});
  if (done) co_await parts_.record("sign-on.user-added", user.name(), {}, facts_of(user));
  if (done || done.error().code != ErrorCode::conflict) co_return done ? Result<>() : fail(done.error());
  // A name is the provider's word, which anyone there may be able to choose.
  const auto holder = co_await store::read_one<store::v1::User>(parts_.store, key);
  if (holder && *holder && is_same(**holder)) co_return Result<>();
  co_return fail(ErrorCode::denied, fmt::format("the name '{}' is another user's", user.name()), {},
                 fmt::format("an admin can link you to that user with mcphub user edit {0} --subject {1}, or give you "
                             "another name with mcphub user add NAME --subject {1}",
                             user.name(), shell_word(excerpt(user.subject(), 255))));
}

}  // namespace mcphub::oauth
