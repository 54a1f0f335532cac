#pragma once

#include <memory>

#include "common/base/home.h"
#include "daemon/admin/method.h"

namespace mcphub::admin {

/// Serves the admin API, with reflection, on the home's socket. gRPC's threads only carry bytes; the methods run on
/// the event loop. Whoever can open the socket is the owner, unless the call carries a token.
class GrpcServer {
 public:
  static Result<std::unique_ptr<GrpcServer>> start(const Home& home, Hub& hub);

  /// For other machines, with the hub's certificate if it has one. Every call there needs a token. A port of 0 becomes
  /// the one that it got.
  static Result<std::unique_ptr<GrpcServer>> listen(store::ListenAddress& address, Hub& hub);

  virtual ~GrpcServer() = default;

  /// Asks the running methods to stop, and ends when they have.
  virtual Task<> stop() = 0;
};

}  // namespace mcphub::admin
