#pragma once

#include "daemon/gateway/call.h"

namespace mcphub::gateway {

/// The hub's `requestState`. It wraps the server's own, is sealed to the caller and the request, expires, and is
/// accepted once. Event-loop thread only.
class Continuations {
 public:
  explicit Continuations(store::Store& store) : store_(store) {}

  /// Reads the key, or makes it.
  Task<Result<>> load();
  /// In place of the stored one.
  void use_key(std::string key) { key_ = std::move(key); }

  /// If the request has a state, spends it, takes up the call's course, and puts the server's own state in its place.
  Task<std::optional<Verdict>> resume(Call& call);

  /// Puts the hub's state into a reply that asks for input.
  Task<> suspend(Call& call, mcp::Reply& reply) const;

 private:
  store::Store& store_;
  std::string key_;
};

}  // namespace mcphub::gateway
