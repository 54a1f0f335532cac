#pragma once

#include "daemon/oauth/client.h"
#include "daemon/oauth/sign_on.h"

namespace mcphub::oauth {

/// Sends a browser through the hub's provider to learn who is at it: for `mcphub login` or the console, or to confirm a
/// login to a server. Anyone may begin, so nothing is stored until the provider has answered. Event-loop thread only.
class BrowserLogin {
 public:
  using State = store::v1::SignOnState;

  BrowserLogin(Parts& parts, SignOn& sign_on) : parts_(parts), sign_on_(sign_on) {}

  /// Gives the provider's link. `state` says what the visit is for.
  Task<Result<std::string>> begin(State state);

  /// Nothing if the browser comes back from another visit than one of these.
  std::optional<State> state_of(const mcp::Form& answer) const;
  /// Gives the user.
  Task<Result<std::string>> finish(State state, mcp::Form answer);

  /// A code for the waiting `mcphub login` or console, which only that can use.
  Task<Result<std::string>> issue_code(State state, std::string user);
  Task<Result<std::string>> redeem(std::string code, std::string verifier);

 private:
  Task<Result<Client>> client_at(const ProviderKeys::Known& known);

  Parts& parts_;
  SignOn& sign_on_;
  bool is_registering_ = false;
  Signal registered_;
};

}  // namespace mcphub::oauth
