#include "daemon/endpoint/visit.h"

namespace mcphub::endpoint {

bool Visit::accepts_stream() const {
  const std::string_view accept = header("accept").value_or("*/*");
  return accept.contains("text/event-stream") || accept.contains("*/*") || accept.contains("text/*");
}

gateway::Call Visit::make_call(mcp::Request request, std::stop_token stop) const {
  using mcp::TraceContext;
  if (const auto parent = header(TraceContext::parent_key); parent && !TraceContext::of(request.meta)) {
    if (const auto trace = TraceContext::parse(*parent, header(TraceContext::state_key).value_or("")))
      trace->put_into(request.meta);
  }
  gateway::Call call{.snapshot = snapshot,
                     .caller = caller,
                     .scope = scope,
                     .session = session,
                     .request = std::move(request),
                     .channel = {.stop = std::move(stop)}};
  if (accepts_stream()) {
    exchange.stream_if_slow();
    call.channel.notify = [&exchange = exchange](const mcp::Message& notification) {
      if (!exchange.is_congested()) exchange.send_event(mcp::write_message(notification));
    };
  }
  return call;
}

void Visit::reply(std::string message, int status, http::Headers headers) const {
  if (exchange.is_streaming()) return exchange.send_event(std::move(message));
  headers.emplace_back("Content-Type", "application/json");
  exchange.respond(status, headers, std::move(message));
}

void reject(http::Exchange& exchange, int status, const mcp::Reply& error, std::string_view id, http::Headers headers) {
  headers.emplace_back("Content-Type", "application/json");
  exchange.respond(status, headers, mcp::write_message(mcp::Message::error, id, {}, error.body));
}

}  // namespace mcphub::endpoint
