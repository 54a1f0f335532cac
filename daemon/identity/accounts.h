#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "daemon/identity/caller.h"
#include "daemon/store/records.h"

namespace mcphub::identity {

/// The users and tokens as of one snapshot.
struct Accounts {
  std::string owner;
  std::map<std::string, store::v1::User, std::less<>> users;
  std::unordered_map<std::string, store::v1::Token> tokens;  ///< By hash.
  /// Of single sign-on: the provider, the groups that it lets in, and the users' names by their subjects.
  std::string issuer;
  std::vector<std::string> admitted_groups;
  std::unordered_map<std::string, std::string> by_subject;
  std::map<std::string, store::v1::User> removed;  ///< By `removal_key`.

  /// From the value of an `Authorization` header.
  Result<Caller> authenticate(std::string_view authorization) const;
  /// From the two halves of a console session's secret, joined. Nothing else takes that secret.
  Result<Caller> authenticate_session(std::string_view secret) const;
  /// For `/metrics`, which takes an admin's token that was made for it or reaches the admin API.
  Result<> admit_scraper(std::string_view authorization) const;

  /// Why a stored token lets nobody in any more; null if it still does.
  const char* why_ended(const store::v1::Token& token) const;
  /// The token whose profile and other limits hold for that credential: for a session, the one that it was begun with.
  /// Null if there is none.
  const store::v1::Token* governing_token(const std::string& credential) const;

  /// Whether a caller that was let in earlier would still be.
  bool still_admits(const Caller& caller) const;

  /// Whether single sign-on lets them in, by what it last said.
  bool admits_by_sign_on(const store::v1::User& user) const;

  /// A user who is to be added. One who was removed under that name is linked to their subject again.
  store::v1::User new_user(const std::string& name) const;

  /// False for a user that does not exist.
  bool is_in(std::string_view user, std::string_view group) const;

  /// The owner, through a door that needs no token.
  Caller owner_as(std::string client, bool api) const;
};

/// The client that rules and the audit log know every console session as.
inline const std::string console_client = "console";

Error no_such_user(std::string_view name);

/// For the names of users and clients, which become parts of keys and of paths.
Result<> check_name(std::string_view kind, std::string_view name);

/// Of the record that keeps single sign-on from bringing a removed user back.
std::string removal_key(const store::v1::User& user);

/// Makes them that subject of that provider's, or with an empty one nobody's. What it said of another is forgotten.
void link_subject(store::v1::User& user, const std::string& issuer, const std::string& subject);

/// In a new store, makes this account the hub's owner and first admin, and the official registry a source.
Task<Result<>> ensure_owner(store::Store& store);

Task<Result<>> add_user(store::Store& store, store::v1::User user);

/// With the user's tokens. Single sign-on does not bring them back.
Task<Result<>> remove_user(store::Store& store, std::string name);

/// Completes `token` with its hash and creation time, stores it, and gives the secret.
Task<Result<std::string>> create_token(store::Store& store, store::v1::Token& token, bool replace);
Task<Result<>> edit_token(store::Store& store, std::string user, std::string client,
                          std::function<Result<>(store::v1::Token&)> change);

Task<Result<>> revoke_token(store::Store& store, std::string user, std::string client);

}  // namespace mcphub::identity
