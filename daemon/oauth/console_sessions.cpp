#include "daemon/oauth/console_sessions.h"

#include <fmt/format.h>
#include <algorithm>
#include "common/base/crypto.h"

namespace mcphub::oauth {
namespace {

constexpr size_t most_sessions = 20;

std::string console_code_key(std::string_view code) {
  return store::key::oauth_flows + "console/" + hex(sha256(code));
}

Error bad_console_link(std::string why) {
  return {ErrorCode::unauthenticated, "this link does not sign you in", std::move(why),
          "run mcphub console for a new one"};
}

/// The user's sessions that have ended, and the oldest of those that are too many.
std::vector<std::string> sessions_to_drop(const identity::Accounts& accounts, const std::string& user) {
  std::vector<std::string> dropped;
  std::multimap<int64_t, std::string> live;
  for (const auto& [hash, token] : accounts.tokens) {
    if (!token.console() || token.user() != user) continue;
    if (accounts.why_ended(token) == nullptr) {
      live.emplace(token.created_ms(), token.client());
    } else {
      dropped.push_back(token.client());
    }
  }
  while (live.size() > most_sessions) dropped.push_back(live.extract(live.begin()).mapped());
  return dropped;
}

Task<> record_session(Parts& parts, const char* method, store::v1::Token token) {
  co_await parts.record(method, token.user(), {}, json::Object{{"client", json::quote(token.client())}}.text());
  co_await parts.snapshots.settled_everywhere();
}

}  // namespace

ConsoleTicket console_ticket_for(const identity::Accounts& accounts, const identity::Caller& caller) {
  ConsoleTicket ticket;
  ticket.set_user(caller.user);
  ticket.set_user_id(accounts.users.at(caller.user).id());
  ticket.set_parent(caller.credential);
  return ticket;
}

std::string console_sign_in_url(const Parts& parts, std::string_view query) {
  return fmt::format("{}/#/sign-in?{}", parts.origin(), query);
}

Task<Result<std::string>> issue_console_code(Parts& parts, ConsoleTicket ticket) {
  const std::string code = base64url(random_bytes(24));
  if (auto kept = co_await parts.keep(console_code_key(code), ticket, console_code_life); !kept)
    co_return fail(kept.error());
  co_return code;
}

Task<Result<ConsoleTicket>> redeem_console_code(Parts& parts, std::string code, std::string verifier,
                                                std::string present_user) {
  ConsoleTicket ticket;
  auto known = co_await parts.recall(console_code_key(code), ticket, false);
  if (known && !ticket.challenge().empty() && sha256(ticket.challenge()) != sha256(verifier))
    co_return fail(bad_console_link("it ends a sign-on that was begun elsewhere"));
  // Whoever can get someone to open a link must not thereby change whom they act as.
  if (known && !present_user.empty() && present_user != ticket.user())
    co_return fail(ErrorCode::conflict,
                   fmt::format("you are signed in as {}, and this link is for {}", present_user, ticket.user()), {},
                   "sign out first");
  if (known) known = co_await parts.recall(console_code_key(code), ticket, true);
  if (known) co_return ticket;
  co_return fail(known.error().code == ErrorCode::not_found ? bad_console_link(known.error().message) : known.error());
}

Task<Result<ConsoleSession>> begin_console_session(Parts& parts, ConsoleTicket ticket, std::string replaced) {
  const auto snapshot = parts.snapshots.current();
  const identity::Accounts& accounts = snapshot->accounts;
  store::v1::Token token;
  token.set_user(ticket.user());
  token.set_client(fmt::format("{}-{}", identity::console_client, hex(random_bytes(3))));
  token.set_api(true);
  token.set_console(true);
  token.set_parent(ticket.parent());
  token.set_signed_on(ticket.signed_on());
  token.set_expires_ms(unix_millis() + snapshot->settings.login_ttl.count());
  if (const store::v1::Token* parent = accounts.governing_token(ticket.parent())) {
    token.set_signed_on(parent->signed_on());
    if (parent->expires_ms() != 0) token.set_expires_ms(std::min(token.expires_ms(), parent->expires_ms()));
  }
  if (accounts.why_ended(token) != nullptr || accounts.users.at(ticket.user()).id() != ticket.user_id())
    co_return fail(bad_console_link("the token or the user that it was made for is gone"));

  auto secret = co_await identity::create_token(parts.store, token, false);
  if (!secret) co_return fail(secret.error());
  co_await record_session(parts, "console.sign-in", token);
  std::ignore = co_await end_console_session(parts, std::move(replaced));
  for (const std::string& client : sessions_to_drop(parts.snapshots.current()->accounts, token.user()))
    std::ignore = co_await identity::revoke_token(parts.store, token.user(), client);
  co_await parts.snapshots.settled();
  co_return ConsoleSession{std::move(*secret), token.expires_ms()};
}

Task<Result<>> end_console_session(Parts& parts, std::string credential) {
  const auto snapshot = parts.snapshots.current();
  const auto found = snapshot->accounts.tokens.find(credential);
  if (found == snapshot->accounts.tokens.end()) co_return Result<>();
  const auto done = co_await identity::revoke_token(parts.store, found->second.user(), found->second.client());
  if (done) co_await record_session(parts, "console.sign-out", found->second);
  co_return done || done.error().code == ErrorCode::not_found ? Result<>() : done;
}

}  // namespace mcphub::oauth
