#pragma once

#include <memory>

#include "common/base/clock.h"
#include "common/base/result.h"
#include "daemon/http/certificates.h"
#include "daemon/http/exchange.h"

namespace mcphub::http {

/// An HTTP/1.1 listener. Event-loop thread only.
class Server {
 public:
  /// Binds the address. Connections wait until `start`.
  static Result<std::unique_ptr<Server>> listen(const std::string& host, uint16_t port,
                                                const Certificates& certificates);

  virtual ~Server() = default;

  virtual uint16_t port() const = 0;
  virtual size_t connection_count() const = 0;

  /// The handler runs when a request's headers are in. `max_headers` is asked for each request.
  virtual void start(Handler handler, std::function<size_t()> max_headers) = 0;

  /// Stops listening, lets responses go out until the deadline, and ends when every handler has.
  virtual Task<> stop(TimePoint deadline) = 0;
};

}  // namespace mcphub::http
