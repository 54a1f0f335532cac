#pragma once

#include "daemon/oauth/provider_keys.h"

namespace mcphub::oauth {

/// Lets in those whom the hub's provider vouches for, and makes them users. Event-loop thread only.
class SignOn {
 public:
  explicit SignOn(Parts& parts) : parts_(parts), keys_(parts) {}

  /// For a host's JWT at that route. `denied` if it is good, but its user may not come in.
  Task<Result<identity::Caller>> authenticate(std::string text, std::string path);

  /// Gives the user of a token that has been verified, with the groups that it names in force.
  Task<Result<std::string>> admit(const Jwt& token);

  /// The groups' claim as JSON; empty if there is none.
  std::string groups_claim(const json::Object& claims) const;

  ProviderKeys& keys() { return keys_; }

 private:
  /// The newest tokens that were seen of one subject.
  struct Newest {
    int64_t issued_ms = 0;
    std::set<std::string> signatures;
  };

  bool is_newest(const Jwt& token, const store::v1::User& user);
  Task<Result<>> add_user(const Jwt& token, store::v1::User user);

  Parts& parts_;
  ProviderKeys keys_;
  std::map<std::string, Newest> newest_;  ///< By user.
};

}  // namespace mcphub::oauth
