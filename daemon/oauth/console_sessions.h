#pragma once

#include "daemon/oauth/parts.h"
#include "mcphub/store/v1/oauth.pb.h"

/// A browser's sign-in to the console. It is a stored token, and so is listed and revoked like any other.
namespace mcphub::oauth {

using ConsoleTicket = store::v1::ConsoleTicket;

inline constexpr Duration console_code_life = 5min;

/// For a session that ends with the caller's token, if they have one.
ConsoleTicket console_ticket_for(const identity::Accounts& accounts, const identity::Caller& caller);

/// The address of the console's sign-in page, with that query. It is all in the fragment, which no server logs.
std::string console_sign_in_url(const Parts& parts, std::string_view query);

Task<Result<std::string>> issue_console_code(Parts& parts, ConsoleTicket ticket);

/// Spends the code, unless it is another's than `present_user`'s: that is a `conflict`.
Task<Result<ConsoleTicket>> redeem_console_code(Parts& parts, std::string code, std::string verifier,
                                                std::string present_user);

struct ConsoleSession {
  std::string secret;
  int64_t expires_ms = 0;
};
/// `replaced` is the credential of the browser's present session, if it has one. That ends only if the new one begins.
Task<Result<ConsoleSession>> begin_console_session(Parts& parts, ConsoleTicket ticket, std::string replaced);
Task<Result<>> end_console_session(Parts& parts, std::string credential);

}  // namespace mcphub::oauth
