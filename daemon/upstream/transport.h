#pragma once

#include <expected>
#include <functional>
#include <memory>
#include <string>

#include "common/base/result.h"
#include "common/base/task.h"
#include "common/mcp/call.h"
#include "common/mcp/trace_context.h"

namespace mcphub::upstream {

/// Why a request got no reply. The error's cause may quote the server's log, so hosts get only its message.
struct Failure {
  Error error;
  /// False only if the server cannot have acted on the request, which may then be sent again.
  bool sent = true;
};

using Answer = std::expected<mcp::Reply, Failure>;

/// The hub's own number for a request, from 1.
using RequestId = int64_t;

struct Limits {
  size_t max_message = 0;
  size_t max_depth = 0;
  size_t max_tools = 0;
};

struct Outgoing {
  std::string text;
  RequestId id = 0;  ///< 0 for what is not a request. Those go ahead of requests that wait.
  std::string method;
  mcp::Revision revision = mcp::modern;
  /// For a 2026-07-28 request over HTTP: the `Mcp-Name` and `Mcp-Param-*` headers, before encoding.
  std::vector<std::pair<std::string, std::string>> mirrored;
  /// For a request over HTTP.
  std::optional<mcp::TraceContext> trace;
};

/// Carries messages to and from one instance. Event-loop thread only.
class Transport {
 public:
  /// Never called from within `send` or `withdraw`, nor after the transport is destroyed.
  struct Events {
    /// `origin` is the request in whose response the message came, or 0 if the transport cannot tell.
    std::function<void(mcp::Message, RequestId origin)> on_message;
    /// This request will get no response.
    std::function<void(RequestId, Failure)> on_failure;
    /// Nothing more can be sent. Requests known to be unsent have failed already.
    std::function<void(Error)> on_closed;
    /// `stream` is `stdout`, `stderr` or `hub`.
    std::function<void(std::string_view stream, std::string_view line)> on_log;
  };

  virtual ~Transport() = default;

  virtual Task<Result<>> open(Events events, TimePoint deadline, std::stop_token stop) = 0;

  /// A failure here means that nothing was sent.
  virtual Result<> send(Outgoing message) = 0;

  enum class Withdrawal { unsent, needs_notice, cancelled };
  /// Gives up on a request.
  virtual Withdrawal withdraw(RequestId id) = 0;

  /// Ends when nothing of the instance is left.
  virtual Task<> close(bool gently) = 0;

  /// 0 if there is no process.
  virtual int pid() const = 0;

  virtual bool is_http() const = 0;

  /// The end of what it wrote to stderr, safe to print.
  virtual std::string last_words() const { return {}; }
};

using TransportFactory = std::function<std::shared_ptr<Transport>()>;

}  // namespace mcphub::upstream
