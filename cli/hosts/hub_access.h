#pragma once

#include "cli/command.h"
#include "mcphub/v1/identity.pb.h"

/// What the hub has for a host: an endpoint, a token and a profile.
namespace mcphub::cli {

/// The hub's endpoint as this machine reaches it, and the certificates to trust there beside the system's.
struct Reach {
  std::string endpoint;
  std::string ca;
};
Result<Reach> find_endpoint(const Invocation& invocation);

/// The caller's token for that host.
Result<std::optional<v1::Token>> find_token(const Invocation& invocation, const std::string& host);

Result<> revoke_token_of(const Invocation& invocation, const std::string& host);

/// Fails if the hub has no such profile. The empty name is that of none, and passes.
Result<> check_profile(const Invocation& invocation, const std::string& profile);

}  // namespace mcphub::cli
