#pragma once

#include "daemon/oauth/grants.h"
#include "daemon/supervisor/logins.h"

namespace mcphub::oauth {

/// Takes a user from a link to a login with a remote server. Event-loop thread only.
class Authorizer final : public supervisor::Logins {
 public:
  using Flow = store::v1::OAuthFlow;
  using Spec = std::shared_ptr<const supervisor::ServerSpec>;

  explicit Authorizer(Parts& parts) : parts_(parts), grants_(parts) {}

  std::shared_ptr<upstream::Bearer> bearer_for(Spec spec, std::string user) override;
  /// Whoever asks again soon gets the same link.
  Task<Result<std::string>> link_for(Spec spec, std::string user, std::stop_token stop) override;
  bool has_demand(Spec spec, std::string user) const;
  /// This is known from the call that met it, before a health check finds out.
  bool has_lost_login(Spec spec, std::string user) const;

  /// How far a link has got.
  struct Progress {
    std::string user;
    std::string server;
    /// Not empty while the login waits for `confirm`.
    std::string code;
    std::string warning;  ///< Why the server did not list for it.
  };
  /// Takes what the browser brought back from the server's provider.
  Task<Result<Progress>> finish(mcp::Form answer);
  /// Shows that the person at the browser is the user who began. A code that another user gives is void. `server` may
  /// be empty.
  Task<Result<Progress>> confirm(std::string code, std::string user, std::string server = {});
  Task<Result<>> forget(Spec spec, std::string user);

  /// Reports each step of a link, by the link's state.
  Listeners<const std::string&, const Result<Progress>&> steps;
  /// Takes a step that was made on another node.
  void hear(const std::string& state, const Result<Progress>& progress);
  /// Has the server list for a user who has just logged in. It must be set.
  std::function<Task<Result<>>(std::string server, std::string user)> list_for;

  static constexpr Duration flow_life = 15min;

 private:
  struct Link {
    std::string wish;  ///< What it asks for, and of whom.
    std::string url;
    TimePoint made;
  };

  Task<Result<std::string>> begin(const Target& target, std::stop_token stop);
  Result<Target> target_of(const Flow& flow) const;
  Task<Result<Progress>> redeem(Flow flow, mcp::Form answer);
  Task<Result<Progress>> keep(Flow flow);

  Parts& parts_;
  Grants grants_;
  std::map<std::string, Link> links_;  ///< By the login's name.
  std::set<std::string> beginning_;
  Signal begun_;
};

}  // namespace mcphub::oauth
