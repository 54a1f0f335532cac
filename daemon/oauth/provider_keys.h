#pragma once

#include "daemon/oauth/discovery.h"
#include "daemon/oauth/jwt.h"
#include "daemon/oauth/parts.h"

namespace mcphub::oauth {

/// The metadata and the keys of the hub's own provider, fetched when they are needed. Event-loop thread only.
class ProviderKeys {
 public:
  explicit ProviderKeys(Parts& parts) : parts_(parts) {}

  struct Known {
    Reach reach;
    Provider provider;
    KeySet keys;
  };
  /// While the provider cannot be reached, what was known serves for a day.
  Task<Result<std::shared_ptr<const Known>>> current();

  /// Checks the claims and the signature. `unavailable` if only the provider could tell, and it cannot be reached.
  Task<Result<Jwt>> verify(std::string text, std::vector<std::string> audiences);

 private:
  void follow_settings();
  /// Ends after a fetch that began after this call.
  Task<> fetch_anew();
  void begin_fetch();
  Task<> run_fetches(Subscription work);

  Parts& parts_;
  std::string issuer_;
  std::string ca_file_;
  std::shared_ptr<const Known> known_;
  TimePoint known_at_;
  std::optional<Error> fault_;  ///< Of the last fetch.
  TimePoint tried_at_;
  uint64_t wanted_ = 0;  ///< These three count fetches.
  uint64_t begun_ = 0;
  uint64_t ended_ = 0;
  Signal fetched_;
};

}  // namespace mcphub::oauth
