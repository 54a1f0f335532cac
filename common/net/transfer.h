#pragma once

#include <memory>
#include <stop_token>
#include <string>
#include <vector>
#include "common/base/clock.h"
#include "common/base/result.h"
#include "common/base/task.h"
#include "common/net/url.h"

namespace mcphub::net {

using Headers = std::vector<std::pair<std::string, std::string>>;

/// How a server is reached.
struct Path {
  std::string ca;       ///< Certificates in PEM, trusted beside the system's.
  std::string proxy;    ///< A URL or `none`. If it is empty the environment decides, but never for loopback.
  std::string address;  ///< Numeric. If it is set, the host is not looked up.
  /// The PEM files of a certificate to show the server, if any.
  std::string certificate_file;
  std::string key_file;
};

struct Request {
  std::string method = "GET";
  Url url;
  Headers headers;  ///< No name or value may hold a line break.
  std::shared_ptr<const std::string> body;
  Path path;
  /// Whether it may be sent again when a connection that was kept open turns out to be dead.
  bool repeatable = true;
};

/// One HTTP request and its response, over connections that are kept for reuse. It begins when it is made, and is
/// aborted when it is destroyed. Certificates are verified and redirects are not followed. It reads only a little
/// ahead of its reader. Event-loop thread only.
class Transfer {
 public:
  explicit Transfer(Request request);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  /// Waits for the head of the response. A network failure is `unavailable`, and so is the deadline.
  Task<Result<int>> status(std::stop_token stop, TimePoint deadline = never);

  /// Empty if the response has no such header. `name` is in lower case.
  std::string header(std::string_view name) const;

  /// The next part of the body; empty at its end.
  Task<Result<std::string>> read(std::stop_token stop, TimePoint deadline = never);

  /// The rest of the body. Past `limit` the error is `invalid`.
  Task<Result<std::string>> read_all(size_t limit, std::stop_token stop, TimePoint deadline = never);

  /// False if nothing of the request can have reached the server.
  bool was_sent() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace mcphub::net
