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
  /// What its route or its bridge asks for. A token has a profile and a budget of its own, which may change.
  std::string profile;
  size_t tool_budget = 0;
  /// The directory that its bridge was started for.
  std::string project;
  /// If it came with a JWT: who it is to the provider, and when that ends. The credential is then the same through
  /// all refreshes.
  std::string subject;
  int64_t expires_ms = 0;
};

}  // namespace mcphub::identity
