#pragma once

#include <string>

namespace mcphub::identity {

/// Who is asking. Every call has one.
struct Caller {
  std::string user;
  std::string client;
  bool admin = false;
  /// Whether the credential reaches the admin API.
  bool api = false;
  /// The hash of the token. Empty for the owner on the admin socket, and under `--no-auth`.
  std::string credential;
};

}  // namespace mcphub::identity
