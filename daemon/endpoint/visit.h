#pragma once

#include "daemon/gateway/call.h"
#include "daemon/gateway/gateway.h"
#include "daemon/http/exchange.h"

namespace mcphub::endpoint {

/// One HTTP request of a host that has been let in, or one message that the stdio bridge relays.
struct Visit {
  http::Exchange& exchange;
  std::shared_ptr<const gateway::Snapshot> snapshot;
  identity::Caller caller;
  /// The server at whose own route it came in. Empty for `/mcp`.
  std::string scope;
  /// A legacy session's key, or the name of a bridge process. Empty for other hosts.
  std::string session;
  /// A host on stdio has no headers to mirror its requests in.
  bool is_bridged = false;
  /// Another node has passed it on, so it is served here.
  bool is_forwarded = false;

  std::optional<std::string_view> header(std::string_view name) const { return exchange.request().header(name); }

  bool accepts_stream() const;
  gateway::View view() const { return {*snapshot, caller, scope}; }

  /// A call whose notifications go to this response, which then becomes a stream.
  gateway::Call make_call(mcp::Request request, std::stop_token stop) const;

  /// Sends the response: as the body, or as the last event if a stream is open.
  void reply(std::string message, int status = 200, http::Headers headers = {}) const;
};

/// Responds with an HTTP error whose body is a JSON-RPC error.
void reject(http::Exchange& exchange, int status, const mcp::Reply& error, std::string_view id = {},
            http::Headers headers = {});

inline void reject(http::Exchange& exchange, int status, std::string_view reason, std::string_view id = {},
                   http::Headers headers = {}) {
  reject(exchange, status, mcp::Reply::error(mcp::code::invalid_request, reason), id, std::move(headers));
}

}  // namespace mcphub::endpoint
