#pragma once

#include "daemon/oauth/target.h"
#include "daemon/upstream/remote.h"

namespace mcphub::oauth {

/// The logins that there are: it gives instances their tokens, refreshes them, and notes what servers ask for.
/// Event-loop thread only.
class Grants {
 public:
  explicit Grants(Parts& parts) : parts_(parts) {}

  std::shared_ptr<upstream::Bearer> bearer_for(Target target);

  struct Held {
    Grant grant;  ///< Empty if there is none for the server's present URL.
    std::string login;
    store::Version version = store::absent;
  };
  Task<Result<Held>> read(const Target& target);
  /// A new login, in place of any other.
  Task<Result<>> replace(const Target& target, Grant grant);

  /// What the server last asked of that user, if anything.
  std::optional<Challenge> demand_of(const Target& target) const;
  void forget_demand(const std::string& login_name) { demands_.erase(login_name); }

  /// Whether the server has turned that user away since they last logged in, and not just for a scope.
  bool has_turned_away(const Target& target) const;

 private:
  class TargetBearer;
  struct Renewal {
    std::optional<Result<>> result;
    TimePoint ended;
    Signal done;
  };

  Task<Result<std::string>> token(Target target, std::stop_token stop);
  Task<Result<bool>> refused(Target target, upstream::Bearer::Refusal refusal, std::stop_token stop);
  Task<Result<bool>> ask_for_login(const Target& target, Challenge challenge, std::stop_token stop);
  /// Replaces that token, unless it has been. Those who come meanwhile share the one request.
  Task<Result<>> renew(const Target& target, std::string stale, std::stop_token stop);
  Task<> run_renewal(Target target, std::string stale, std::shared_ptr<Renewal> renewal, Subscription work);
  Task<Result<>> refresh(const Target& target, Held held);
  Task<Result<>> refresh_alone(const Target& target, std::string stale);
  Task<Result<>> use_client_credentials(const Target& target);
  Task<Result<>> write(const Target& target, const Held& held, bool is_new);

  Parts& parts_;
  /// These three by the login's name.
  std::map<std::string, Challenge> demands_;
  std::map<std::string, std::shared_ptr<Renewal>> renewals_;
  std::map<std::string, Grant> of_machines_;
};

/// Stores that it takes logins, which makes it personal.
Task<Result<>> mark_server(store::Store& store, const store::v1::Server& record);

}  // namespace mcphub::oauth
